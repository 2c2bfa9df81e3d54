// The GPU's routing, experts and mixing.
#include <cstring>

#include "kernels/cuda/rig.h"

using namespace spillway;
using namespace spillway::testing;

class CudaExpertsTest : public CudaTest {
    Q_OBJECT

private Q_SLOTS:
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
        SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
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
             {std::tuple{1, 128, 8}, {3, 5, 2}, {2, 256, 8}, {9, 512, 10}, {70, 40, 32}}) {
            constexpr int width = 300;
            // Scores tie in threes and are otherwise far apart, so rounding decides nothing.
            Floats router(static_cast<size_t>(experts) * width);
            for (int expert = 0; expert < experts; ++expert)
                router[static_cast<size_t>(expert) * width + 7] =
                    std::floor(static_cast<float>(expert * 7 % experts) / 3) / 64;
            const Floats in = random_floats(static_cast<size_t>(tokens) * width, random_);
            const Floats norm = random_floats(width, random_);
            const Floats shared_router = random_floats(width, random_, 0.05F);
            const Floats results =
                random_floats(static_cast<size_t>(tokens) * used * width, random_);
            const auto run = [&, tokens = tokens, experts = experts, used = used](Rig& rig) {
                const Normalization input{rig.activations(in, tokens), rig.put<float>(norm), 1e-5F,
                                          rig.operand(poison(tokens, width), tokens)};
                const Activations choices = rig.activations(poison(tokens, used), tokens);
                Routing routing{experts, used, reinterpret_cast<int32_t*>(choices.data),
                                rig.put<float>(poison(tokens, used)),
                                rig.activations(poison(tokens, experts + 1), tokens)};
                routing.shared_router = rig.put<float>(shared_router);
                rig->route(input,
                           {reinterpret_cast<uint8_t*>(rig.put<float>(router)), quant::F32::type,
                            experts, width, sizeof(float) * width},
                           routing);
                rig->mix_experts({rig.activations(results, tokens * used), routing, nullptr,
                                  rig.activations(in, tokens)},
                                 input.in);
                return std::array{rig.get(choices), rig.get(input.out), rig.get(input.in)};
            };
            Rig gpu(*devices_->gpu);
            Rig cpu(*devices_->cpu);
            const auto actual = run(gpu);
            const auto expected = run(cpu);
            QCOMPARE(
                std::memcmp(actual[0].data(), expected[0].data(), sizeof(int32_t) * tokens * used),
                0);
            SPILLWAY_VERIFY_BELOW(relative_error(actual[1], expected[1]), f16_tolerance);
            SPILLWAY_VERIFY_BELOW(relative_error(actual[2], expected[2]), f16_tolerance);
        }
    }
};

QTEST_GUILESS_MAIN(CudaExpertsTest)
#include "cuda_experts_test.moc"
