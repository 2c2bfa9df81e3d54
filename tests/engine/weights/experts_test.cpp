// Mixtures of experts, whose logits must not depend on where the experts are.
#include <fmt/format.h>
#include <QTest>

#include <fstream>

#include "device/cpu_device.h"
#include "expert_fixture.h"
#include "spillway/tools.h"
#include "support/compare.h"
#include "support/devices.h"
#include "support/late_device.h"
#include "support/random_tensors.h"
#include "support/sample_layouts.h"
#include "support/stand_in_card.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

/// A layer of F32 weights that depend on `layer` alone: dense, or with so many equal experts.
void add_uniform_layer(gguf::Writer& model, unsigned layer, int experts) {
    const std::string prefix = "blk." + std::to_string(layer) + ".";
    RandomTensors tensors(model, {quant::F32::type}, layer + 2);
    for (const char* name : {"attn_norm", "ffn_norm"}) tensors.norm(prefix + name, 256);
    for (const char* name : {"attn_q", "attn_output"}) tensors.matrix(prefix + name, 256, 256);
    for (const char* name : {"attn_k", "attn_v"}) tensors.matrix(prefix + name, 256, 128);
    if (experts > 0) tensors.floats(prefix + "ffn_gate_inp.weight", {256, experts}, 0, 0.2F);

    constexpr size_t matrix_weights = size_t{256} * 32;
    for (const std::string name : {"ffn_gate", "ffn_up", "ffn_down"}) {
        std::vector<int64_t> shape{256, 32};
        if (name == "ffn_down") std::swap(shape[0], shape[1]);
        if (experts > 0) shape.push_back(experts);
        Floats values(matrix_weights * std::max(experts, 1));
        for (size_t i = 0; i < values.size(); ++i)
            values[i] = 0.1F * std::sin(std::pow(i % matrix_weights + layer + name.size(), 2));
        const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
        model.add_tensor(prefix + name + (experts > 0 ? "_exps.weight" : ".weight"),
                         quant::F32::type, shape,
                         [data = std::vector(bytes, bytes + 4 * values.size())] { return data; });
    }
}

}  // namespace

class ExpertsTest : public ExpertFixture {
    Q_OBJECT

private Q_SLOTS:
    void experts_that_come_back_are_read_from_disk_once() {
        // A token takes 12 experts. The card has 12 slots and RAM 24, for 48 experts.
        Session session(with_ram_for(options(experts_, DeviceChoice::Cpu, 1), 2));
        session.load();
        const auto two_tokens_in_turn = [&] {
            for (const Token token : {7, 300, 7, 300}) {
                session.context().truncate(0);
                session.context().extend({&token, 1}, {Phase::Decode});
            }
        };
        QVERIFY(traffic_of(session, two_tokens_in_turn).disk_bytes > 0);
        const TrafficCount later = traffic_of(session, two_tokens_in_turn);
        QVERIFY(later.expert_misses > 0);
        QCOMPARE(later.disk_bytes, 0U);
    }

    void recorded_routes_take_the_place_of_the_models_own() {
        const BenchOptions bench{.routes = folder_.filePath("routes.csv").toStdString()};
        const auto replay = [&](const std::string& rows) {
            std::ofstream(bench.routes) << "# A remark\r\nturn,phase,step,layer,slot,expert\r\n"
                                        << rows;
            return benchmark(options(experts_, DeviceChoice::Cpu, 1), bench);
        };
        const auto in_turn = [](int experts) {
            std::string rows;
            for (int step = 0; step < 42; ++step) {
                for (int layer = 0; layer < 4; ++layer)
                    rows +=
                        fmt::format("0,{:d},{},{},0,{}\r\n", step > 1, step, layer, step % experts);
            }
            return rows;
        };
        // The cache has twelve slots.
        const BenchResult result = replay(in_turn(2));
        QCOMPARE(result.prefill.tokens, 2);
        QCOMPARE(result.decode.tokens, 40);
        QVERIFY(result.decode.expert_hit_rate >= 0.9);
        QVERIFY(replay(in_turn(12)).decode.expert_hit_rate < 0.25);

        for (const char* bad : {"", "0,1,0,0,0,3", "0,1,0,0,0,x"})
            QVERIFY_THROWS_EXCEPTION(Error, replay(bad));
        for (const char* bad : {"0,1,9,0,0,12", "0,1,9,4,0,1", "1,0,0,0,0,1", "0,1,0,-1,0,1"})
            QVERIFY_THROWS_EXCEPTION(Error, replay(in_turn(2) + bad));
    }

    void logits_do_not_depend_on_what_is_cached_data() { add_device_rows(); }
    void logits_do_not_depend_on_what_is_cached() {
        SPILLWAY_FETCH_DEVICE();
        const Floats expected = logits_for(options(experts_, device));
        for (const auto& [cached, in_ram] : {std::pair{0, 4}, {1, 4}, {3, 2}, {1, 1}, {0, 0}}) {
            Session session(with_ram_for(options(experts_, device, cached), in_ram));
            session.load();
            const Plan plan = session.placement();
            QCOMPARE(std::ranges::count(plan.expert_homes, Tier::Ram), in_ram);
            const TrafficCount traffic = traffic_of(session, [&] {
                QCOMPARE(logits_of(session), expected);
                QCOMPARE(logits_of(session), expected);
            });
            QVERIFY(traffic.expert_misses > 0);
            QCOMPARE(traffic.expert_hits > 0, cached > 0);
            QCOMPARE(traffic.disk_bytes > 0, plan.disk_bytes > 0);
            QVERIFY(session.planner()->survey().vram_engine_bytes <= plan.vram.total_bytes());
        }
    }

    void biased_and_shared_experts_stream_and_split_too_data() { add_device_rows(); }
    void biased_and_shared_experts_stream_and_split_too() {
        SPILLWAY_FETCH_DEVICE();
        for (const auto& [name, type] :
             {std::pair{"gpt-oss", quant::MXFP4::type}, {"qwen35moe", quant::Q8_0::type}}) {
            const auto model =
                write("other.gguf",
                      {.layers = 2, .ffn = 96, .type = type, .architecture = name, .experts = 6});
            const Floats expected = logits_for(options(model, device));
            QCOMPARE(logits_for(with_ram_for(options(model, device, 1), 0)), expected);
            Session session(options(model, device, 0));
            session.load();
            assume(session, with_cpu(even_rates));
            SPILLWAY_VERIFY_BELOW(relative_error(logits_of(session), expected),
                                  on_gpu ? 0.1 : 1e-30);
        }
    }

    void experts_with_alternating_rows_give_the_same_logits_data() { add_device_rows(); }
    void experts_with_alternating_rows_give_the_same_logits() {
        SPILLWAY_FETCH_DEVICE();
        gguf::Writer model = random_model({.layers = 2,
                                           .ffn = 96,
                                           .type = quant::MXFP4::type,
                                           .architecture = "gpt-oss",
                                           .experts = 6});
        const std::filesystem::path path = folder_.filePath("oss.gguf").toStdString();
        model.write(path);
        const Floats expected = logits_for(options(path, device));
        alternate_gate_and_up(model);
        model.write(path);
        QCOMPARE(logits_for(options(path, device)), expected);
        QCOMPARE(logits_for(options(path, device, 1)), expected);
        QCOMPARE(logits_for(with_ram_for(options(path, device, 0), 0)), expected);
    }

    void layers_may_differ_in_the_width_of_their_experts() {
        gguf::Writer model = random_model({.layers = 1, .ffn = 32, .experts = 4});
        model.set("llama.block_count", 2U);
        model.set("llama.feed_forward_length", std::vector{32, 2048});
        RandomTensors tensors(model, {quant::Q8_0::type}, 2);
        for (const char* name : {"blk.1.attn_norm", "blk.1.ffn_norm"}) tensors.norm(name, 256);
        for (const char* name : {"blk.1.attn_q", "blk.1.attn_output"})
            tensors.matrix(name, 256, 256);
        for (const char* name : {"blk.1.attn_k", "blk.1.attn_v"}) tensors.matrix(name, 256, 128);
        tensors.floats("blk.1.ffn_gate_inp.weight", {256, 4}, 0, 0.2F);
        tensors.experts("blk.1.ffn_gate_exps", 256, 2048, 4);
        tensors.experts("blk.1.ffn_up_exps", 256, 2048, 4);
        tensors.experts("blk.1.ffn_down_exps", 2048, 256, 4);
        LoadOptions load =
            options(folder_.filePath("uneven.gguf").toStdString(), DeviceChoice::Cpu, 1);
        load.context_tokens = 64;
        model.write(load.model);

        Session session(load);
        session.load();
        const Floats stepwise = logits_of(session, {63, 1});
        QCOMPARE(logits_of(session, {64}), Floats(stepwise.end() - 512, stepwise.end()));
    }

    void each_layer_is_dense_or_has_experts_by_itself_data() { add_device_rows(); }
    void each_layer_is_dense_or_has_experts_by_itself() {
        SPILLWAY_FETCH_DEVICE();
        // Experts that are all the same compute what one dense step does, whatever their router
        // says. So any mix of such layers has the logits of the dense model.
        const auto model_with = [&](std::string_view kinds) {
            gguf::Writer model = random_model({.layers = 0});
            model.set("llama.block_count", static_cast<uint32_t>(kinds.size()));
            model.set("llama.feed_forward_length", 32U);
            model.set("llama.expert_count", 4U);
            model.set("llama.expert_used_count", 2U);
            for (unsigned layer = 0; layer < kinds.size(); ++layer)
                add_uniform_layer(model, layer, kinds[layer] == 'e' ? 4 : 0);
            const std::filesystem::path path = folder_.filePath("mixed.gguf").toStdString();
            model.write(path);
            return path;
        };
        const Floats dense = logits_for(options(model_with("ddddd"), device));
        const std::filesystem::path mixed = model_with("dedee");
        const Floats resident = logits_for(options(mixed, device));
        SPILLWAY_VERIFY_BELOW(relative_error(resident, dense), 5e-3);
        for (const int cached : {0, 2}) {
            Session session(options(mixed, device, cached));
            session.load();
            QCOMPARE(session.placement().layers.size(), 3U);
            QCOMPARE(logits_of(session), resident);
        }
    }

    void a_second_try_at_a_load_makes_all_shared_weights_resident() {
        StandInCard card(make_cpu_device({.threads = 1, .pool_bytes = 1 << 30}), false);
        const ModelFile model(experts_);
        const ModelFiles files(model.gguf.shards());
        const WeightLayout layout = weight_layout(model.spec);
        Traffic traffic;
        WeightStore weights(card, files, model.spec, 64, traffic);
        const Placement tiers{std::vector(4, Tier::Ram)};
        card.leave_only(card.memory().own_bytes + layout.output.bytes() +
                        2 * layout.layers.front().bytes());
        QVERIFY_THROWS_EXCEPTION(OutOfDeviceMemory, weights.place(tiers, {}));
        card.leave_only(UINT64_MAX);
        weights.place(tiers, {});
        QVERIFY(weights.streamed_layers().empty());
    }

    void without_vram_the_cache_is_in_ram_over_the_disk() {
        LoadOptions load = options(experts_, DeviceChoice::Cpu);
        const Floats expected = logits_for(load);
        load.vram_budget_bytes.reset();
        load.resident_layers = 2;
        QCOMPARE(logits_for(load), expected);
    }

    void a_token_that_repeats_finds_all_its_experts_cached() {
        Session session(options(experts_, DeviceChoice::Cpu, 1));
        session.load();
        QVERIFY(traffic_of(session, [&] { logits_of(session, {1}); }).uploaded_bytes > 0);
        const TrafficCount again = traffic_of(session, [&] { logits_of(session, {1}); });
        QCOMPARE(again.expert_hits, 4U * 3);
        QCOMPARE(again.uploaded_bytes, 0U);
        QCOMPARE(session.planner()->traffic().cached_shares(), Floats(4, 0.25F));
    }

    void the_cache_changes_size_even_after_a_cancelled_move_data() { add_device_rows(); }
    void the_cache_changes_size_even_after_a_cancelled_move() {
        SPILLWAY_FETCH_DEVICE();
        Session session(with_ram_for(options(experts_, device), 2));
        session.load();
        const Floats expected = logits_of(session);
        for (const int cached : {1, 4, 0, 3, 2, 4}) {
            std::stop_source source;
            const Control cancelling{source.get_token(), [&](uint64_t done, uint64_t total) {
                                         if (2 * done > total) source.request_stop();
                                     }};
            try {
                session.place(cached, cancelling);
            } catch (const Interrupted&) {
                QCOMPARE(logits_of(session), expected);
            }
            session.place(cached);
            QCOMPARE(session.placement().resident_layers, cached);
            QCOMPARE(session.weights().all_resident(), cached == 4);
            QCOMPARE(logits_of(session), expected);
        }
    }

    void experts_wait_for_their_fences() {
        const LoadOptions load = with_ram_for(options(experts_, DeviceChoice::Cpu, 1), 2);
        const Floats expected = logits_for(load);
        const auto logits_on = [&](const LateDevice::Options& late) {
            Session session(load, {std::make_shared<LateDevice>(late), {.has_vram = true}});
            session.load();
            assume(session, {.compute = 1e9, .upload = 1e12});  // With guesses.
            return logits_of(session);
        };
        QCOMPARE(logits_on({}), expected);
        QCOMPARE(logits_on({.late_compute = false}), expected);
        QCOMPARE(logits_on({.late_transfer = false}), expected);
        QVERIFY(logits_on({.late_compute = false, .compute_skips_waits = true}) != expected);
        QVERIFY(logits_on({.late_transfer = false, .transfer_skips_waits = true}) != expected);
    }

    void misses_from_disk_share_one_reader() {
        std::atomic<int> readers = 0;
        const LoadOptions load = with_ram_for(options(experts_, DeviceChoice::Cpu, 1), 0);
        Session session(load, open_device(load), [&](DiskOptions disk) {
            disk.make_reader = [&readers, make = disk.make_reader] {
                ++readers;
                return make();
            };
            return disk;
        });
        session.load();
        const int after_load = readers;
        QVERIFY(traffic_of(session, [&] { logits_of(session); }).disk_bytes > 0);
        QCOMPARE(readers.load(), after_load);
    }
};

QTEST_GUILESS_MAIN(ExpertsTest)
#include "experts_test.moc"
