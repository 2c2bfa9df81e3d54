// The GPU's operations that have no matrix: norms, gates and attention.
#include "cache/slot_tree.h"
#include "kernels/cuda/rig.h"

using namespace spillway;
using namespace spillway::testing;

class CudaTokensTest : public CudaTest {
    Q_OBJECT

private Q_SLOTS:
    void normalization_matches_reference() {
        for (const int width : {3, 64, 577, 4096, 8192, 12289}) {
            const Floats in = random_floats(size_t{5} * width, random_, 30);
            const Floats weight = random_floats(width, random_);
            SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
                const Operand out = rig.operand(poison(5, width), 5);
                rig->normalize(rig.activations(in, 5), rig.put<float>(weight), 1e-5F, out);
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
            SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
                const Activations in = rig.activations(first, 5);
                const Activations sum = rig.activations(second, 5);
                const Operand converted = rig.operand(poison(5, width), 5);
                const Operand gated = rig.operand(poison(5, width), 5);
                rig->add_normalized(
                    {in, rig.put<float>(weight), 0.5F, sum, rig.put<float>(Floats{0.7F})});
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
                                                    {2, 1, 512},
                                                    {5, 1, 576}}) {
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
        if (!tree) {
            SPILLWAY_VERIFY_BELOW(
                attention_error({.shape = {heads, kv_heads, size}, .both_ways = true}, batch,
                                false),
                f16_tolerance);
        }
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

    void queries_may_exceed_the_range_of_f16() {
        SlotTree slots;
        const Batch batch = slots.append(slots.chain(std::vector<Token>(6)));
        // Each token takes the value of just one key, and a clipped query would choose others.
        SPILLWAY_VERIFY_BELOW(
            attention_error({.shape = {4, 2, 128}, .query_scale = 1e6F}, batch, false, 1, false),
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

        return devices_->error_of([&](Rig& rig) {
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

QTEST_GUILESS_MAIN(CudaTokensTest)
#include "cuda_tokens_test.moc"
