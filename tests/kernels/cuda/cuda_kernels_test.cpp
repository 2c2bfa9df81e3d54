// Each CUDA kernel against the CPU's reference code, at sizes that end inside every kind of tile.
#include <QFloat16>
#include <QTest>

#include <cstring>
#include <deque>

#include "decode/slot_tree.h"
#include "device/cpu_device.h"
#include "support/compare.h"
#include "support/devices.h"
#include "support/random_weights.h"

using namespace spillway;
using testing::RandomWeights;
using testing::relative_error;
using Floats = std::vector<float>;

namespace {

/// Weights and activations each carry F16's rounding of 2^-11, and the result may too.
constexpr double f16_tolerance = 2e-3;

/// Numbers that F16 holds exactly, so that both devices get the same input.
Floats random_floats(size_t count, std::mt19937& random, float spread = 1) {
    Floats values(count);
    std::normal_distribution<float> normal(0, spread);
    for (float& value : values) value = qfloat16(normal(random));
    return values;
}

/// A device, with the means to put a test's data on it and to fetch results.
class Rig {
public:
    explicit Rig(Device& device) : device_(device) {}

    Device* operator->() { return &device_; }

    template <class Element>
    Element* put(std::span<const Element> values) {
        buffers_.push_back(device_.allocate(std::max<size_t>(values.size_bytes(), 1)));
        device_.compute().copy(buffers_.back().data(), values.data(), values.size_bytes());
        device_.compute().finish();
        return buffers_.back().as<Element>();
    }

    WeightMatrix put(const RandomWeights& weights) {
        WeightMatrix matrix = weights.view();
        matrix.data = put<uint8_t>({matrix.data, matrix.rows * matrix.row_bytes});
        return matrix;
    }

    Activations activations(const Floats& values, int tokens) {
        return {put<float>(values), tokens, static_cast<int>(values.size()) / tokens};
    }

    /// The padding is not zero, since kernels may count only on its being finite.
    Operand operand(const Floats& values, int tokens) {
        const size_t width = values.size() / tokens;
        const size_t stride = padded_width(static_cast<int>(width));
        Floats padded(tokens * stride, 7);
        for (size_t i = 0; i < values.size(); ++i)
            padded[i / width * stride + i % width] = values[i];
        void* data = uses_halves() ? static_cast<void*>(put<qfloat16>(
                                         std::vector<qfloat16>(padded.begin(), padded.end())))
                                   : put<float>(padded);
        return {data, tokens, static_cast<int>(width)};
    }

    Floats get(const Activations& from) {
        return fetch<float>(from.data, from.tokens, from.width, from.width);
    }

    Floats get(const Operand& from) {
        const int stride = padded_width(from.width);
        return uses_halves() ? fetch<qfloat16>(from.data, from.tokens, from.width, stride)
                             : fetch<float>(from.data, from.tokens, from.width, stride);
    }

private:
    [[nodiscard]] bool uses_halves() const { return device_.traits().operand_element_bytes == 2; }

    template <class Element>
    Floats fetch(const void* data, size_t rows, size_t width, size_t stride) {
        std::vector<Element> padded(rows * stride);
        device_.compute().copy(padded.data(), data, padded.size() * sizeof(Element));
        device_.compute().finish();
        Floats values(rows * width);
        for (size_t i = 0; i < values.size(); ++i)
            values[i] = padded[i / width * stride + i % width];
        return values;
    }

    Device& device_;
    std::deque<Buffer> buffers_;
};

Floats poison(int tokens, int width) {
    return Floats(static_cast<size_t>(tokens) * width, NAN);
}

}  // namespace

class CudaKernelsTest : public QObject {
    Q_OBJECT

    /// Runs `work` on both devices.
    double error_of(const std::function<Floats(Rig&)>& work) {
        Rig gpu(*gpu_);
        Rig cpu(*cpu_);
        return relative_error(work(gpu), work(cpu));
    }

    static void add_product_rows() {
        QTest::addColumn<quint32>("type_id");
        QTest::addColumn<int>("tokens");
        QTest::addColumn<int>("columns");
        quant::Formats::for_each([]<class Format>(Format) {
            const int block = Format::block_weights;
            const int narrow = block == 1 ? 173 : block == 32 ? 19 * block : 3 * block;
            for (const int tokens : {1, 3, 31, 37, 150}) {
                for (const int columns : {narrow, 4608 + block}) {
                    QTest::addRow("%s, %d x %d", Format::name, tokens, columns)
                        << static_cast<quint32>(Format::type) << tokens << columns;
                }
            }
        });
    }

    std::unique_ptr<Device> gpu_;
    std::unique_ptr<Device> cpu_;
    std::mt19937 random_{1};

private Q_SLOTS:
    void initTestCase() {
        SPILLWAY_REQUIRE_GPU();
        gpu_ = make_cuda_device();
        cpu_ = make_cpu_device({.instruction_set = cpu::InstructionSet::Reference});
    }

    void stacked_product_of_mixed_formats_matches_reference_data() { add_product_rows(); }
    void stacked_product_of_mixed_formats_matches_reference() {
        QFETCH(quint32, type_id);
        QFETCH(int, tokens);
        QFETCH(int, columns);
        const RandomWeights first(quant::WeightType{type_id}, 141, columns, random_);
        const RandomWeights second(quant::F16::type, 5, columns, random_);
        const RandomWeights third(quant::WeightType{type_id}, 32, columns, random_);
        const Floats in = random_floats(static_cast<size_t>(tokens) * columns, random_);
        SPILLWAY_VERIFY_BELOW(
            error_of([&](Rig& rig) {
                const Activations out = rig.activations(poison(tokens, 178), tokens);
                rig->project(rig.operand(in, tokens),
                             std::array{rig.put(first), rig.put(second), rig.put(third)}, out);
                return rig.get(out);
            }),
            f16_tolerance);
    }

    void experts_match_reference_in_two_waves_data() {
        QTest::addColumn<quint32>("type_id");
        QTest::addColumn<int>("tokens");
        quant::Formats::for_each([]<class Format>(Format) {
            for (const int tokens : {1, 3, 11, 150})
                QTest::addRow("%s, %d", Format::name, tokens)
                    << static_cast<quint32>(Format::type) << tokens;
        });
    }
    void experts_match_reference_in_two_waves() {
        QFETCH(quint32, type_id);
        QFETCH(int, tokens);
        constexpr int experts = 5;
        constexpr int used = 3;
        constexpr int width = 256;
        constexpr int hidden = 512;
        const quant::WeightType type{type_id};
        const int choices = tokens * used;
        ExpertShape shape;
        std::vector<std::vector<uint8_t>> bytes(experts);
        for (std::vector<uint8_t>& expert : bytes) {
            const auto add = [&](quant::WeightType format, int rows, int columns) {
                const RandomWeights weights(format, rows, columns, random_);
                const WeightMatrix view = weights.view();
                const ExpertMatrix matrix{view, expert.size()};
                expert.insert(expert.end(), view.data, view.data + rows * view.row_bytes);
                return matrix;
            };
            shape = {add(type, hidden, width),
                     add(tokens % 8 == 3 ? quant::Q8_0::type : type, hidden, width),
                     add(type, width, hidden)};
            if (type == quant::MXFP4::type) {
                shape.shaping = {0.8F, add(quant::F32::type, 1, hidden).offset,
                                 add(quant::F32::type, 1, hidden).offset};
            }
        }
        std::vector<int32_t> chosen(choices);
        for (int i = 0; i < choices; ++i) chosen[i] = (i / used * 2 + i % used) % experts;
        const Floats in = random_floats(static_cast<size_t>(tokens) * width, random_, 0.3F);
        SPILLWAY_VERIFY_BELOW(
            error_of([&](Rig& rig) {
                const ExpertWork work{
                    rig.operand(in, tokens),
                    {experts, used, rig.put<int32_t>(chosen)},
                    silu,
                    rig.put<int32_t>(std::vector<int32_t>(expert_indices(choices, experts))),
                    rig.operand(poison(choices, width), choices),
                    rig.operand(poison(choices, hidden), choices),
                    rig.activations(poison(choices, width), choices)};
                for (const int wave : {0, 1}) {
                    std::vector<const uint8_t*> table(experts);
                    for (int i = wave; i < experts; i += 2) table[i] = rig.put<uint8_t>(bytes[i]);
                    rig->apply_experts(work, shape, rig.put<const uint8_t*>(table));
                }
                return rig.get(work.results);
            }),
            2 * f16_tolerance);
    }

    void routing_and_mixing_match_reference() {
        for (const auto& [tokens, experts, used] :
             {std::tuple{1, 128, 8}, {3, 5, 2}, {9, 512, 10}, {70, 40, 32}}) {
            constexpr int width = 300;
            // Scores tie in threes and are otherwise far apart, so rounding decides nothing.
            Floats router(static_cast<size_t>(experts) * width);
            for (int expert = 0; expert < experts; ++expert)
                router[static_cast<size_t>(expert) * width + 7] =
                    std::floor(static_cast<float>(expert * 7 % experts) / 3) / 64;
            const Floats in = random_floats(static_cast<size_t>(tokens) * width, random_);
            const Floats norm = random_floats(width, random_);
            const Floats results =
                random_floats(static_cast<size_t>(tokens) * used * width, random_);
            const auto run = [&, tokens = tokens, experts = experts, used = used](Rig& rig) {
                const Normalization input{rig.activations(in, tokens), rig.put<float>(norm), 1e-5F,
                                          rig.operand(poison(tokens, width), tokens)};
                const Activations choices = rig.activations(poison(tokens, used), tokens);
                const Routing routing{experts, used, reinterpret_cast<int32_t*>(choices.data),
                                      rig.put<float>(poison(tokens, used)),
                                      rig.activations(poison(tokens, experts), tokens)};
                rig->route(input,
                           {reinterpret_cast<uint8_t*>(rig.put<float>(router)), quant::F32::type,
                            experts, width, sizeof(float) * width},
                           routing);
                rig->mix_experts({rig.activations(results, tokens * used), routing}, input.in);
                return std::array{rig.get(choices), rig.get(input.out), rig.get(input.in)};
            };
            Rig gpu(*gpu_);
            Rig cpu(*cpu_);
            const auto actual = run(gpu);
            const auto expected = run(cpu);
            QCOMPARE(
                std::memcmp(actual[0].data(), expected[0].data(), sizeof(int32_t) * tokens * used),
                0);
            SPILLWAY_VERIFY_BELOW(relative_error(actual[1], expected[1]), f16_tolerance);
            SPILLWAY_VERIFY_BELOW(relative_error(actual[2], expected[2]), f16_tolerance);
        }
    }

    void added_product_matches_reference_data() { add_product_rows(); }
    void added_product_matches_reference() {
        QFETCH(quint32, type_id);
        QFETCH(int, tokens);
        QFETCH(int, columns);
        const RandomWeights weights(quant::WeightType{type_id}, 137, columns, random_);
        const Floats in = random_floats(static_cast<size_t>(tokens) * columns, random_);
        const Floats start = random_floats(static_cast<size_t>(tokens) * 137, random_, 10);
        SPILLWAY_VERIFY_BELOW(error_of([&](Rig& rig) {
                                  const Activations sum = rig.activations(start, tokens);
                                  rig->project_add(rig.operand(in, tokens), rig.put(weights), sum);
                                  return rig.get(sum);
                              }),
                              f16_tolerance);
    }

    void gated_product_matches_reference_data() { add_product_rows(); }
    void gated_product_matches_reference() {
        QFETCH(quint32, type_id);
        QFETCH(int, tokens);
        QFETCH(int, columns);
        const RandomWeights gate(quant::WeightType{type_id}, 77, columns, random_);
        const Floats in = random_floats(static_cast<size_t>(tokens) * columns, random_, 0.25F);
        for (const quant::WeightType up_type : {quant::WeightType{type_id}, quant::F32::type}) {
            const RandomWeights up(up_type, 77, columns, random_);
            SPILLWAY_VERIFY_BELOW(error_of([&](Rig& rig) {
                                      const Operand out = rig.operand(poison(tokens, 77), tokens);
                                      rig->project_gated(rig.operand(in, tokens), rig.put(gate),
                                                         rig.put(up), tokens % 3 == 0 ? silu : gelu,
                                                         out);
                                      return rig.get(out);
                                  }),
                                  2 * f16_tolerance);
        }
    }

    void one_token_products_match_reference_at_the_sizes_of_large_models_data() {
        QTest::addColumn<int>("rows");
        QTest::addColumn<int>("columns");
        for (const auto& [rows, columns] : {std::pair{200001, 256},
                                            {3001, 4096},
                                            {1500, 14336},
                                            {300, 28672},
                                            {20, 32768},
                                            {20, 33024}}) {
            QTest::addRow("%d x %d", rows, columns) << rows << columns;
        }
    }
    void one_token_products_match_reference_at_the_sizes_of_large_models() {
        QFETCH(int, rows);
        QFETCH(int, columns);
        const RandomWeights first(quant::Q4_K::type, rows, columns, random_);
        const RandomWeights second(quant::Q6_K::type, rows, columns, random_);
        const Floats in = random_floats(columns, random_, 30);
        const Floats weight = random_floats(columns, random_, 0.1F);
        SPILLWAY_VERIFY_BELOW(
            error_of([&](Rig& rig) {
                const Normalization norm{rig.activations(in, 1), rig.put<float>(weight), 1e-5F,
                                         rig.operand(poison(1, columns), 1)};
                const std::array matrices{rig.put(first), rig.put(second)};
                const Activations stacked = rig.activations(poison(1, 2 * rows), 1);
                rig->norm_project(norm, matrices, stacked);
                Floats all = rig.get(stacked);
                for (const WeightMatrix& up : matrices) {
                    const Operand gated = rig.operand(poison(1, rows), 1);
                    rig->norm_project_gated(norm, matrices[0], up, silu, gated);
                    const Floats more = rig.get(gated);
                    all.insert(all.end(), more.begin(), more.end());
                }
                return all;
            }),
            f16_tolerance);
    }

    /// The widest input leaves no room for a codebook until it has been read.
    void one_token_products_keep_the_codebooks_of_stacked_matrices_apart() {
        for (const int columns : {2048, 28672, 32768}) {
            const RandomWeights first(quant::IQ1_M::type, 1100, columns, random_);
            const RandomWeights second(quant::IQ2_S::type, 300, columns, random_);
            const RandomWeights third(quant::MXFP4::type, 100, columns, random_);
            const Floats in = random_floats(columns, random_);
            SPILLWAY_VERIFY_BELOW(
                error_of([&](Rig& rig) {
                    const Activations out = rig.activations(poison(1, 1500), 1);
                    rig->project(rig.operand(in, 1),
                                 std::array{rig.put(first), rig.put(second), rig.put(third)}, out);
                    return rig.get(out);
                }),
                f16_tolerance);
        }
    }

    void normalization_matches_reference() {
        for (const int width : {3, 64, 577, 4096, 8192, 12289}) {
            const Floats in = random_floats(size_t{5} * width, random_, 30);
            const Floats weight = random_floats(width, random_);
            SPILLWAY_VERIFY_BELOW(error_of([&](Rig& rig) {
                                      const Operand out = rig.operand(poison(5, width), 5);
                                      rig->normalize(rig.activations(in, 5), rig.put<float>(weight),
                                                     1e-5F, out);
                                      return rig.get(out);
                                  }),
                                  f16_tolerance);
        }
    }

    void steps_on_single_elements_match_reference() {
        for (const int width : {3, 300, 2500}) {
            const Floats first = random_floats(size_t{5} * width, random_, 3);
            const Floats second = random_floats(size_t{5} * width, random_, 3);
            const Floats weight = random_floats(width, random_);
            SPILLWAY_VERIFY_BELOW(error_of([&](Rig& rig) {
                                      const Activations in = rig.activations(first, 5);
                                      const Activations sum = rig.activations(second, 5);
                                      const Operand converted = rig.operand(poison(5, width), 5);
                                      const Operand gated = rig.operand(poison(5, width), 5);
                                      rig->add_normalized({in, rig.put<float>(weight), 0.5F, sum,
                                                           rig.put<float>(Floats{0.7F})});
                                      rig->soft_cap(in, 4);
                                      rig->convert(sum, converted);
                                      rig->apply_gate(in, sum, gelu, gated);
                                      Floats all = rig.get(converted);
                                      std::ranges::copy(rig.get(gated), std::back_inserter(all));
                                      return all;
                                  }),
                                  f16_tolerance);
        }
    }

    void delta_net_matches_reference() {
        for (const DeltaShape shape : {DeltaShape{3, 1, 8}, {4, 2, 40}, {6, 3, 128}}) {
            for (const auto& [first_slot, count] : {std::pair{0, 19}, {5, 1}, {5, 2}, {7, 70}}) {
                const int tokens = count;
                const BatchSlots slots{first_slot, first_slot + tokens, 0};
                const int mixed = shape.heads * shape.size;
                const auto draw = [&](int length) { return random_floats(length, random_); };
                const Floats projected = draw(tokens * (shape.channels() + mixed));
                const Floats gates = draw(tokens * 2 * shape.heads);
                const Floats before = draw(shape.state_floats());
                const Floats taps = draw(shape.channels() * convolution_taps);
                const Floats vector = draw(shape.size);
                const Floats rates{-0.1F, -0.01F, -1, -0.3F, -0.05F, -4};
                SPILLWAY_VERIFY_BELOW(
                    error_of([&](Rig& rig) {
                        const DeltaNetSettings net{shape,
                                                   rig.put<float>(taps),
                                                   rig.put<float>(vector),
                                                   rig.put<float>(rates),
                                                   rig.put<float>(vector),
                                                   1e-6F};
                        const Activations state = rig.activations(before, 1);
                        const Operand out = rig.operand(poison(tokens, mixed), tokens);
                        rig->run_delta_net(
                            rig.activations(projected, tokens), rig.activations(gates, tokens), net,
                            {tokens, rig.put<BatchSlots>({&slots, 1})}, state.data, out);
                        Floats all = rig.get(out);
                        std::ranges::copy(rig.get(state), std::back_inserter(all));
                        return all;
                    }),
                    f16_tolerance);
            }
        }
    }

    void attention_matches_reference_data() {
        QTest::addColumn<int>("heads");
        QTest::addColumn<int>("kv_heads");
        QTest::addColumn<int>("size");
        QTest::addColumn<int>("depth");
        QTest::addColumn<int>("tokens");
        QTest::addColumn<bool>("tree");
        for (const auto& [heads, kv_heads, size] : {HeadShape{8, 4, 8},
                                                    {3, 3, 27},
                                                    {9, 3, 64},
                                                    {4, 2, 100},
                                                    {16, 2, 128},
                                                    {2, 1, 256},
                                                    {2, 1, 512}}) {
            for (const auto& [depth, tokens] :
                 {std::pair{0, 1}, {63, 1}, {2500, 1}, {0, 70}, {131, 9}, {300, 133}}) {
                for (const bool tree : {false, true}) {
                    QTest::addRow("%d/%d x %d, %d + %d%s", heads, kv_heads, size, depth, tokens,
                                  tree ? ", tree" : "")
                        << heads << kv_heads << size << depth << tokens << tree;
                }
            }
        }
    }
    void attention_matches_reference() {
        QFETCH(int, heads);
        QFETCH(int, kv_heads);
        QFETCH(int, size);
        QFETCH(int, depth);
        QFETCH(int, tokens);
        QFETCH(bool, tree);
        SlotTree slots;
        slots.append(slots.chain(std::vector<Token>(depth)));
        std::vector<Node> nodes = slots.chain(std::vector<Token>(tokens));
        if (tree) {
            for (int i = 1; i < tokens; ++i)
                nodes[i].parent = depth - 1 + static_cast<int>(random_() % (i + 1));
        }
        const Batch batch = slots.append(nodes);
        SPILLWAY_VERIFY_BELOW(attention_error({{heads, kv_heads, size}}, batch, false),
                              f16_tolerance);
        SPILLWAY_VERIFY_BELOW(attention_error({{heads, kv_heads, size}}, batch, true),
                              f16_tolerance);
        for (const int window : {3, 100}) {
            const AttentionSettings treated{.shape = {heads, kv_heads, size},
                                            .rotation = {.halves = true, .magnitude = 1.1F},
                                            .query = {.normalized = true},
                                            .key = {.normalized = true},
                                            .value = {.normalized = window == 3},
                                            .epsilon = 1e-5F,
                                            .query_scale = 0.7F,
                                            .window = window,
                                            .gated = window == 3};
            // Now and then the two devices round an element of a Q8_0 cache differently.
            SPILLWAY_VERIFY_BELOW(attention_error(treated, batch, window == 100),
                                  2 * f16_tolerance);
        }
    }

    void attention_scores_may_exceed_the_range_of_f16() {
        SlotTree slots;
        const Batch batch = slots.append(slots.chain(std::vector<Token>(40)));
        // With a spread of 200 the scores of 128-element heads have one of 450,000.
        SPILLWAY_VERIFY_BELOW(attention_error({{4, 2, 128}}, batch, false, 200, false),
                              f16_tolerance);
    }

private:
    /// The slots before the batch hold random keys and values. Heads that are normalised get biases
    /// and weights too.
    double attention_error(AttentionSettings settings, const Batch& batch, bool quantized,
                           float spread = 1, bool rotates = true) {
        const auto tokens = static_cast<int>(batch.tokens.size());
        const HeadShape shape = settings.shape;
        const int capacity =
            settings.window == 0
                ? padded_width(batch.slots.first_slot + tokens)
                : static_cast<int>(round_up(settings.window + tokens, kv_ring_step));
        const quant::WeightType type = quantized ? quant::Q8_0::type : quant::F16::type;
        const int columns = quantized ? (shape.size + 31) / 32 * 32 : padded_width(shape.size);
        const RandomWeights keys(type, shape.kv_heads * capacity, columns, random_);
        const RandomWeights values(type, shape.kv_heads * capacity, columns, random_);
        const Floats qkv =
            random_floats(batch.tokens.size() * (shape.heads * settings.query_pitch() +
                                                 2 * shape.kv_heads * shape.size),
                          random_, spread);
        const Floats biases =
            random_floats(static_cast<size_t>(shape.heads + 2) * shape.size, random_);
        Floats frequencies(rotates ? shape.size / 2 - 1 : 0);
        for (size_t i = 0; i < frequencies.size(); ++i)
            frequencies[i] = std::pow(0.8F, static_cast<float>(i));

        return error_of([&](Rig& rig) {
            const auto rows = [&](const RandomWeights& from) {
                const WeightMatrix matrix = from.view();
                return reinterpret_cast<uint16_t*>(
                    rig.put<uint8_t>({matrix.data, matrix.rows * matrix.row_bytes}));
            };
            const KvView cache{rows(keys), rows(values), capacity, quantized};
            settings.rotation.frequencies = rig.put<float>(frequencies);
            settings.rotation.pairs = static_cast<int>(frequencies.size());
            for (const float* bias = rig.put<float>(biases);
                 HeadTreatment * head : {&settings.query, &settings.key, &settings.value}) {
                if (head->normalized) *head = {bias, true, bias + 1};
                bias += shape.size;
            }
            const BatchView view{tokens, rig.put<BatchSlots>({&batch.slots, 1}),
                                 rig.put<int32_t>(batch.positions), rig.put<uint32_t>(batch.mask)};
            const Operand out = rig.operand(poison(tokens, shape.heads * shape.size), tokens);
            rig->attend(rig.activations(qkv, tokens), settings, view, cache, out);
            return rig.get(out);
        });
    }
};

QTEST_GUILESS_MAIN(CudaKernelsTest)
#include "cuda_kernels_test.moc"
