// The cache of experts, and the CPU as a second engine.
#include <fmt/format.h>
#include <QTemporaryDir>
#include <QTest>

#include <array>
#include <fstream>
#include <numeric>

#include "device/cpu_device.h"
#include "runtime/session.h"
#include "spillway/tools.h"
#include "support/compare.h"
#include "support/devices.h"
#include "support/late_device.h"
#include "support/random_model.h"
#include "support/random_tensors.h"
#include "support/sample_layouts.h"
#include "support/stand_in_card.h"
#include "weights/measure.h"

using namespace spillway;
using testing::relative_error;
using Floats = std::vector<float>;

namespace {

constexpr AssistRates even_rates{1e9, 1e9};
constexpr AssistRates slow_link{1e9, 1e6};
constexpr AssistRates slow_cpu{1e6, 1e9};
constexpr Speeds fast_link{.compute = 1e9, .upload = 1e12};

/// The logits after batches of every size that is treated in a way of its own.
Floats logits_of(Session& session,
                 std::initializer_list<int> batches = {70, 1, 1, 3, 1, 7, 1, 12, 1}) {
    Floats all;
    session.context().truncate(0);
    for (Token next = 0; const int count : batches) {
        std::vector<Token> tokens(count);
        for (Token& token : tokens) token = next++ * 37 % 512;
        session.context().extend(tokens, {count == 1    ? Phase::Decode
                                          : count <= 12 ? Phase::Verify
                                                        : Phase::Prefill});
        const std::span<const float> logits = session.context().logits(count - 1);
        all.insert(all.end(), logits.begin(), logits.end());
    }
    return all;
}

TrafficCount traffic_of(Session& session, const std::function<void()>& work) {
    const TrafficCount before = session.planner()->traffic().count();
    work();
    return session.planner()->traffic().count() - before;
}

/// A layer of F32 weights that depend on `layer` alone: dense, or with so many equal experts.
void add_uniform_layer(gguf::Writer& model, unsigned layer, int experts) {
    const std::string prefix = "blk." + std::to_string(layer) + ".";
    testing::RandomTensors tensors(model, {quant::F32::type}, layer + 2);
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

/// Makes the session decide as it would on a GPU with these speeds.
void assume(Session& session, const Speeds& speeds) {
    Footprint footprint = session.planner()->costs().footprint();
    footprint.is_gpu = true;
    session.weights().enable_assist(2);
    session.weights().set_costs({footprint, speeds});
}

Speeds with_cpu(const AssistRates& rates, double compute = 1e15) {
    return {.compute = compute, .upload = rates.upload, .arithmetic = 1e18, .assist = rates};
}

}  // namespace

class ExpertsTest : public QObject {
    Q_OBJECT

    std::filesystem::path write(const char* name, const testing::RandomModelOptions& options) {
        std::filesystem::path path = folder_.filePath(name).toStdString();
        testing::write_random_model(path, options);
        return path;
    }

    static LoadOptions options(const std::filesystem::path& model, DeviceChoice device,
                               std::optional<int> resident = {}) {
        return {.model = model,
                .device = device,
                .resident_layers = resident,
                .vram_budget_bytes = uint64_t{2} << 30,
                .threads = 2,
                .cpu_assist = false};
    }

    /// With room in RAM for so many layers' experts.
    static LoadOptions with_ram_for(LoadOptions load, int layers) {
        const Plan plan = Session(load).feasible_plan(0);
        load.ram_budget_bytes = plan.ram.total_bytes() - plan.ram.weights_bytes /
                                                             plan.layers.size() *
                                                             (plan.layers.size() - layers);
        return load;
    }

    static Floats logits_for(const LoadOptions& load) {
        Session session(load);
        session.load();
        return logits_of(session);
    }

    QTemporaryDir folder_;
    std::filesystem::path experts_ = write(
        "experts.gguf", {.ffn = 96, .architecture = "qwen3moe", .experts = 12, .used_experts = 3});
    std::filesystem::path dense_ = write("dense.gguf", {.layers = 6});

private Q_SLOTS:
    void the_expert_used_least_of_late_gives_way_whatever_its_layer() {
        using enum ExpertCache::Victims;
        std::array<uint8_t, 30> memory{};
        ExpertCache cache({10, 10, 20}, 3);
        cache.add_slots(0, memory.data());
        for (const ExpertId id : {ExpertId{0, 0}, {1, 0}, {0, 1}})
            QVERIFY(cache.admit(id, None).slot);
        QVERIFY(!cache.admit({1, 2}, Any).slot);  // All three are of this step.
        QCOMPARE(cache.use({0, 0}, 6), &memory[0]);
        cache.let_pass(16);  // Which leaves a quarter.
        cache.use({0, 1}, 2);
        cache.use({1, 0}, 1);
        cache.begin_step();
        QVERIFY(!cache.admit({1, 2}, None).slot);
        QVERIFY(!cache.admit({2, 0}, Any).slot);  // It is too large.

        cache.use({0, 2}, 1.2);
        QVERIFY(!cache.admit({0, 2}, Passed).slot);
        QCOMPARE(cache.admit({0, 2}, Any).slot, &memory[10]);
        QVERIFY(!cache.contains({1, 0}));
        cache.use({1, 1}, 1.7);
        QCOMPARE(cache.admit({1, 1}, Passed).slot, &memory[0]);
        QCOMPARE(cache.count(0), 2);

        cache.remove_slots(0);
        QCOMPARE(cache.count(0) + cache.count(1), 0);
    }

    void an_expert_takes_any_slot_that_is_large_enough() {
        using enum ExpertCache::Victims;
        std::array<uint8_t, 60> memory{};
        ExpertCache cache({10, 20, 5}, 2);
        cache.add_slots(0, memory.data());
        cache.add_slots(1, &memory[20]);
        QVERIFY(!cache.admit_exactly({2, 0}, Any));
        QCOMPARE(cache.admit({2, 0}, None).slot, &memory[0]);
        QCOMPARE(cache.admit({2, 1}, None).slot, &memory[10]);
        QCOMPARE(cache.admit({0, 0}, None).slot, &memory[20]);
        QCOMPARE(cache.admit({1, 0}, None).slot, &memory[40]);
        cache.use({0, 0}, 1);
        cache.use({1, 0}, 2);
        cache.begin_step();
        const ExpertCache::Admission large = cache.admit({1, 1}, Any);  // Not for the coldest.
        QCOMPARE(large.slot, &memory[20]);
        QCOMPARE(large.evicted.value().layer, 0);
        cache.vacate_larger_slots();
        QCOMPARE(cache.count(1), 2);
        QCOMPARE(cache.count(2), 0);
    }

    void ram_gives_up_what_the_card_has_too_and_then_the_oldest() {
        std::array<uint8_t, 30> memory{};
        RamCache ram({10, 10, 10}, 3);
        ram.add_slots(0, memory.data());
        ram.use({0, 0}, false);
        ram.use({0, 1}, true);
        ram.begin_step();
        QCOMPARE(ram.admit({1, 0}, true), &memory[10]);
        QVERIFY(!ram.admit({1, 1}, true));
        ram.begin_step();
        QVERIFY(!ram.has_arrived({1, 0}));
        QCOMPARE(ram.admit({1, 1}, false), &memory[20]);
        QCOMPARE(ram.admit({1, 2}, false), &memory[0]);
        QVERIFY(!ram.admit({1, 0}, false));  // It has a slot.
        QVERIFY(!ram.admit({2, 0}, false));  // All three are of this step.
        ram.begin_step();
        QVERIFY(ram.has_arrived({1, 0}) && !ram.find({0, 0}));
        ram.remove_slots(0);
        QVERIFY(!ram.find({1, 0}) && !ram.admit({2, 0}, false));
    }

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

    void logits_do_not_depend_on_what_is_cached_data() { testing::add_device_rows(); }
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

    void biased_and_shared_experts_stream_and_split_too_data() { testing::add_device_rows(); }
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

    void experts_with_alternating_rows_give_the_same_logits_data() { testing::add_device_rows(); }
    void experts_with_alternating_rows_give_the_same_logits() {
        SPILLWAY_FETCH_DEVICE();
        gguf::Writer model = testing::random_model({.layers = 2,
                                                    .ffn = 96,
                                                    .type = quant::MXFP4::type,
                                                    .architecture = "gpt-oss",
                                                    .experts = 6});
        const std::filesystem::path path = folder_.filePath("oss.gguf").toStdString();
        model.write(path);
        const Floats expected = logits_for(options(path, device));
        testing::alternate_gate_and_up(model);
        model.write(path);
        QCOMPARE(logits_for(options(path, device)), expected);
        QCOMPARE(logits_for(options(path, device, 1)), expected);
        QCOMPARE(logits_for(with_ram_for(options(path, device, 0), 0)), expected);
    }

    void layers_may_differ_in_the_width_of_their_experts() {
        gguf::Writer model = testing::random_model({.layers = 1, .ffn = 32, .experts = 4});
        model.set("llama.block_count", 2U);
        model.set("llama.feed_forward_length", std::vector{32, 2048});
        testing::RandomTensors tensors(model, {quant::Q8_0::type}, 2);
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

    void each_layer_is_dense_or_has_experts_by_itself_data() { testing::add_device_rows(); }
    void each_layer_is_dense_or_has_experts_by_itself() {
        SPILLWAY_FETCH_DEVICE();
        // Experts that are all the same compute what one dense step does, whatever their router
        // says. So any mix of such layers has the logits of the dense model.
        const auto model_with = [&](std::string_view kinds) {
            gguf::Writer model = testing::random_model({.layers = 0});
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
        testing::StandInCard card(make_cpu_device({.threads = 1, .pool_bytes = 1 << 30}), false);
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

    void the_cache_changes_size_even_after_a_cancelled_move_data() { testing::add_device_rows(); }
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

    void the_cpus_share_follows_the_rates_data() { testing::add_device_rows(); }
    void the_cpus_share_follows_the_rates() {
        SPILLWAY_FETCH_DEVICE();
        for (const std::filesystem::path& model : {dense_, experts_}) {
            const LoadOptions load = options(model, device, 0);
            const Floats expected = logits_for(load);
            for (const auto& [rates, least, most] :
                 {std::tuple{slow_cpu, 0.0, 0.0}, {even_rates, 0.3, 0.7}, {slow_link, 0.9, 1.0}}) {
                Session session(load);
                session.load();
                assume(session, with_cpu(rates));
                // The CPU device computes the same on either side. A GPU rounds differently.
                SPILLWAY_VERIFY_BELOW(relative_error(logits_of(session), expected),
                                      on_gpu ? 0.1 : 1e-30);
                const uint64_t assisted = traffic_of(session, [&] {
                                              logits_of(session, {1, 1, 1, 1});
                                          }).assisted_bytes;
                const WeightLayout layout = weight_layout(session.model().spec);
                uint64_t streamed = layout.token_bytes() - layout.output.bytes();
                if (model == experts_) streamed -= 4 * layout.layers.front().bytes();
                const double share = static_cast<double>(assisted) / (4 * streamed);
                QVERIFY2(share >= least && share <= most, std::to_string(share).c_str());
                QCOMPARE(traffic_of(session, [&] { logits_of(session, {20}); }).assisted_bytes, 0U);
            }
        }
    }

    void the_cpu_is_left_out_where_uploads_hide_behind_the_devices_work() {
        Session session(options(dense_, DeviceChoice::Cpu, 5));
        session.load();
        const auto assisted_bytes = [&](double compute_rate) {
            assume(session, with_cpu({1e8, 1e8}, compute_rate));
            return traffic_of(session, [&] { logits_of(session, {1, 1}); }).assisted_bytes;
        };
        QVERIFY(assisted_bytes(1e12) > 0);
        QCOMPARE(assisted_bytes(1e8), 0U);
    }

    void experts_fetched_on_a_guess_change_no_logit_and_count_as_misses_data() {
        testing::add_device_rows();
    }
    void experts_fetched_on_a_guess_change_no_logit_and_count_as_misses() {
        SPILLWAY_FETCH_DEVICE();
        const Floats expected = logits_for(options(experts_, device));
        const auto traffic_at = [&](double upload_rate) {
            // With every expert in RAM the card would fetch, and not guess.
            Session session(with_ram_for(options(experts_, device, 1), 3));
            session.load();
            assume(session, {.compute = 1e9, .upload = upload_rate});
            const TrafficCount first = traffic_of(session, [&] {
                logits_of(session, {1, 1, 1, 1, 1, 1});
            });
            return std::pair(first, logits_of(session));
        };
        const auto [plain, plain_logits] = traffic_at(1);
        const auto [guessed, guessed_logits] = traffic_at(1e12);
        QCOMPARE(plain_logits, expected);
        QCOMPARE(guessed_logits, expected);
        QVERIFY(guessed.uploaded_bytes > plain.uploaded_bytes);  // Some guesses are wrong.
        QVERIFY(guessed.expert_misses >= plain.expert_misses);
    }

    void a_card_fetches_by_itself_what_the_host_would_and_changes_no_logit_data() {
        testing::add_device_rows();
    }
    void a_card_fetches_by_itself_what_the_host_would_and_changes_no_logit() {
        SPILLWAY_FETCH_DEVICE();
        const Floats expected = logits_for(options(experts_, device));
        for (const int cached : {1, 3}) {
            Session host(options(experts_, device, cached));
            Session card(options(experts_, device, cached));
            host.load();
            card.load();
            Footprint footprint = host.planner()->costs().footprint();
            footprint.is_gpu = false;
            host.weights().set_costs({footprint, {}});
            assume(card, fast_link);
            const auto traffic = [&](Session& session) {
                return traffic_of(session, [&] {
                    for (int chat = 0; chat < 3; ++chat) QCOMPARE(logits_of(session), expected);
                });
            };
            const TrafficCount by_host = traffic(host);
            const TrafficCount by_card = traffic(card);
            QVERIFY(card.weights().recordable_version() && !host.weights().recordable_version());
            QCOMPARE(by_card.expert_hits + by_card.expert_misses,
                     by_host.expert_hits + by_host.expert_misses);
            // Experts with equal counts may give way in another order.
            SPILLWAY_VERIFY_BELOW(std::abs(1.0 * by_card.expert_hits / by_host.expert_hits - 1),
                                  0.05);
            SPILLWAY_VERIFY_BELOW(
                std::abs(1.0 * by_card.uploaded_bytes / by_host.uploaded_bytes - 1), 0.05);
            const Floats shares = card.planner()->traffic().cached_shares();
            QCOMPARE(std::accumulate(shares.begin(), shares.end(), 0.0F), 1.0F * cached);
            card.place(2);
            QCOMPARE(logits_of(card), expected);
        }
    }

    void the_host_takes_the_cache_back_where_the_cpus_share_pays() {
        Session session(options(experts_, DeviceChoice::Cpu, 1));
        session.load();
        for (const auto& [rates, by_card] : {std::pair{slow_link, false}, {{1e6, 1e12}, true}}) {
            assume(session, with_cpu(rates));
            logits_of(session);
            QCOMPARE(traffic_of(session, [&] { logits_of(session); }).assisted_bytes == 0, by_card);
            QCOMPARE(session.weights().recordable_version().has_value(), by_card);
        }
    }

    void a_pass_that_fails_before_its_fetches_leaves_no_slot_half_filled() {
        const Floats expected = logits_for(options(experts_, DeviceChoice::Cpu));
        const LoadOptions load = options(experts_, DeviceChoice::Cpu, 1);
        int fetches_to_failure = 0;
        const auto device = std::make_shared<WatchedDevice>(
            open_device(load).device, [&](Queue& /*queue*/, const char* name, const auto& work) {
                if (name == std::string_view(steps::FetchExperts::name) &&
                    --fetches_to_failure == 0)
                    throw Interrupted();
                work();
            });
        Session session(load, {device, {.has_vram = true}});
        session.load();
        assume(session, fast_link);
        fetches_to_failure = 3;
        QVERIFY_THROWS_EXCEPTION(Interrupted, logits_of(session, {1}));
        Session fresh(load);
        fresh.load();
        QCOMPARE(logits_of(session, {1}), logits_of(fresh, {1}));
        QCOMPARE(logits_of(session), expected);
    }

    void experts_wait_for_their_fences() {
        const LoadOptions load = with_ram_for(options(experts_, DeviceChoice::Cpu, 1), 2);
        const Floats expected = logits_for(load);
        const auto logits_on = [&](const testing::LateDevice::Options& late) {
            Session session(load,
                            {std::make_shared<testing::LateDevice>(late), {.has_vram = true}});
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

    void the_links_rate_is_measured_if_ram_has_room_for_a_group() {
        // A device whose clock says that every copy takes a millisecond for each 1,000 bytes.
        struct Metered final : WatchedDevice, Queue {
            Metered() : WatchedDevice(make_cpu_device({.threads = 1}), {}) {}
            Queue& compute() override { return *this; }
            Queue& transfer() override { return *this; }
            void copy(void* /*to*/, const void* /*from*/, size_t bytes) override {
                clock += std::chrono::microseconds(bytes);
            }
            using WatchedDevice::record;
            void record(Fence& /*fence*/) override {}
            void wait_for(Fence& /*fence*/) override {}
            void finish() override {}
            Timestamp stamp() override {
                return [now = clock] { return now; };
            }
            std::chrono::steady_clock::time_point clock;
        } card;
        for (const std::filesystem::path& model : {dense_, experts_}) {
            const WeightLayout layout = weight_layout(ModelFile(model).spec);
            QVERIFY(!measure_assist(card, layout, 1, 100));
            const AssistRates rates = measure_assist(card, layout, 1, 1 << 20).value();
            QCOMPARE(std::lround(rates.upload), 1'000'000);
            QVERIFY(std::isnormal(rates.cpu));
        }
    }
};

QTEST_GUILESS_MAIN(ExpertsTest)
#include "experts_test.moc"
