// The GPU's matrix products, at sizes that end inside every kind of tile.
#include "device/cpu_assist.h"
#include "kernels/cuda/rig.h"

using namespace spillway;
using namespace spillway::testing;

class CudaProductsTest : public CudaTest {
    Q_OBJECT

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

private Q_SLOTS:
    void stacked_product_of_mixed_formats_matches_reference_data() { add_product_rows(); }
    void stacked_product_of_mixed_formats_matches_reference() {
        QFETCH(quint32, type_id);
        QFETCH(int, tokens);
        QFETCH(int, columns);
        const RandomWeights first(quant::WeightType{type_id}, 141, columns, random_);
        const RandomWeights second(quant::WeightType{type_id}, 1, columns, random_);
        const RandomWeights third(quant::F16::type, 5, columns, random_);
        const RandomWeights fourth(quant::WeightType{type_id}, 31, columns, random_);
        const Floats in = random_floats(static_cast<size_t>(tokens) * columns, random_);
        SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
            const Activations out = rig.activations(poison(tokens, 178), tokens);
            rig->project(
                rig.operand(in, tokens),
                std::array{rig.put(first), rig.put(second), rig.put(third), rig.put(fourth)}, out);
            return rig.get(out);
        }),
                              f16_tolerance);
    }

    /// Somewhere among these, a card that is large enough has a few panels more than one wave.
    void tall_product_of_few_tokens_matches_reference() {
        const Floats in = random_floats(size_t{9} * 1024, random_, 0.25F);
        for (const auto& [type, rows] : {std::pair{quant::Q4_K::type, 15'000},
                                         {quant::Q4_K::type, 17'408},
                                         {quant::Q6_K::type, 17'408},
                                         {quant::Q8_0::type, 17'408}}) {
            const RandomWeights gate(type, rows, 1024, random_);

            SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
                const Operand out = rig.operand(poison(9, gate.view().rows), 9);
                rig->project_gated(rig.operand(in, 9), rig.put(gate), rig.put(gate), silu, out);
                return rig.get(out);
            }),
                                  2 * f16_tolerance);
        }
    }

    /// With few tokens the K formats are decoded in a way that holds only for modest weights.
    void few_tokens_take_small_and_huge_weights() {
        const Floats in = random_floats(size_t{11} * 1536, random_);
        for (const auto type : {quant::Q4_K::type, quant::Q5_K::type, quant::Q6_K::type}) {
            for (const auto& [limit, rows] :
                 {std::pair{0.05F, 141}, {20.0F, 141}, {2000.0F, 141}, {2000.0F, 34'816}}) {
                const RandomWeights weights(type, rows, 1536, random_, limit);
                SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
                    const Activations out = rig.activations(poison(11, weights.view().rows), 11);
                    rig->project(rig.operand(in, 11), std::array{rig.put(weights)}, out);
                    return rig.get(out);
                }),
                                      f16_tolerance);
            }
        }
    }

    void a_token_beyond_the_range_of_f16_changes_no_bit_of_its_neighbour() {
        const RandomWeights weights(quant::Q6_K::type, 141, 1536, random_, 0.05F);
        Floats in = random_floats(size_t{2} * 1536, random_);
        const auto first_row = [&] {
            Rig rig(*devices_->gpu);
            const Operand operand = rig.operand(poison(2, 1536), 2);
            const Activations out = rig.activations(poison(2, 141), 2);
            rig->convert(rig.activations(in, 2), operand);
            rig->project(operand, std::array{rig.put(weights)}, out);
            Floats results = rig.get(out);
            results.resize(141);
            return results;
        };
        const Floats expected = first_row();
        in.back() = 1e6F;
        QCOMPARE(first_row(), expected);
    }

    void added_product_matches_reference_data() { add_product_rows(); }
    void added_product_matches_reference() {
        QFETCH(quint32, type_id);
        QFETCH(int, tokens);
        QFETCH(int, columns);
        const RandomWeights weights(quant::WeightType{type_id}, 137, columns, random_);
        const Floats in = random_floats(static_cast<size_t>(tokens) * columns, random_);
        const Floats start = random_floats(static_cast<size_t>(tokens) * 137, random_, 10);
        SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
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
            SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
                const Operand out = rig.operand(poison(tokens, 77), tokens);
                rig->project_gated(rig.operand(in, tokens), rig.put(gate), rig.put(up),
                                   tokens % 3 == 0 ? silu : gelu, out);
                return rig.get(out);
            }),
                                  2 * f16_tolerance);
        }
    }

    /// Each token is compared by itself, so that a large one cannot hide harm to its neighbours.
    /// The worst of them has the errors of three matmuls, and of a bit less in each wide octet.
    void operands_may_exceed_the_range_of_f16_data() {
        QTest::addColumn<quint32>("type_id");
        QTest::addColumn<int>("tokens");
        QTest::addColumn<int>("hidden");
        for (const int tokens : {1, 5, 37, 150}) {
            QTest::addRow("Q4_K, %d", tokens)
                << static_cast<quint32>(quant::Q4_K::type) << tokens << 1280;
            QTest::addRow("F16, %d", tokens)
                << static_cast<quint32>(quant::F16::type) << tokens << 173;
        }
    }
    void operands_may_exceed_the_range_of_f16() {
        QFETCH(quint32, type_id);
        QFETCH(int, tokens);
        QFETCH(int, hidden);
        constexpr int width = 256;
        const RandomWeights gate(quant::Q4_K::type, hidden, width, random_);
        const RandomWeights down(quant::WeightType{type_id}, width, hidden, random_);
        Floats in = random_floats(static_cast<size_t>(tokens) * width, random_);
        const std::array gains{1e5F, 1.0F, 100.0F, 0.01F};
        for (size_t i = 0; i < in.size(); ++i) in[i] *= gains[i / width % gains.size()];
        for (const quant::WeightType up_type : {quant::Q4_K::type, quant::Q8_0::type}) {
            const RandomWeights up(up_type, hidden, width, random_);
            const auto run = [&](Device& device) {
                Rig rig(device);
                const Operand narrow = rig.operand(poison(tokens, width), tokens);
                const Operand wide = rig.operand(poison(tokens, hidden), tokens);
                const Activations out = rig.activations(poison(tokens, width), tokens);
                rig->convert(rig.activations(in, tokens), narrow);
                rig->project_gated(narrow, rig.put(gate), rig.put(up), silu, wide);
                rig->project(wide, std::array{rig.put(down)}, out);
                return rig.get(out);
            };
            const Floats actual = run(*devices_->gpu);
            const Floats expected = run(*devices_->cpu);
            for (size_t at = 0; at < actual.size(); at += width) {
                SPILLWAY_VERIFY_BELOW(relative_error(std::span(actual).subspan(at, width),
                                                     std::span(expected).subspan(at, width)),
                                      5 * f16_tolerance);
            }
        }
    }

    void the_cpu_assists_with_an_operand_beyond_the_range_of_f16() {
        const RandomWeights weights(quant::F16::type, 40, 173, random_);
        Floats in = random_floats(size_t{3} * 173, random_);
        for (float& value : in) value *= 1e5F;
        WeightMatrix on_host = weights.view();
        on_host.on_host = true;
        SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
            CpuAssist assist(rig.device(), 1);
            const Operand wide = rig.operand(poison(3, 173), 3);
            const Activations out = rig.activations(poison(3, 40), 3);
            rig->convert(rig.activations(in, 3), wide);
            assist.project(wide, {&on_host, 1}, out);
            return rig.get(out);
        }),
                              f16_tolerance);
    }

    void a_nan_in_an_operand_reaches_only_its_own_token() {
        const RandomWeights weights(quant::Q4_K::type, 40, 256, random_);
        for (const int tokens : {1, 3}) {
            Floats in = random_floats(static_cast<size_t>(tokens) * 256, random_);
            in[77] = NAN;
            Rig rig(*devices_->gpu);
            const Operand operand = rig.operand(poison(tokens, 256), tokens);
            const Activations out = rig.activations(poison(tokens, 40), tokens);
            rig->convert(rig.activations(in, tokens), operand);
            rig->project(operand, std::array{rig.put(weights)}, out);
            const Floats sums = rig.get(out);
            for (size_t i = 0; i < sums.size(); ++i) QCOMPARE(std::isnan(sums[i]), i < 40);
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
        SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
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
            SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
                const Activations out = rig.activations(poison(1, 1500), 1);
                rig->project(rig.operand(in, 1),
                             std::array{rig.put(first), rig.put(second), rig.put(third)}, out);
                return rig.get(out);
            }),
                                  f16_tolerance);
        }
    }
};

QTEST_GUILESS_MAIN(CudaProductsTest)
#include "cuda_products_test.moc"
