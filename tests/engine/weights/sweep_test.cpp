// Long prompts, read layer by layer.
#include <QTemporaryDir>
#include <QTest>

#include "runtime/open_device.h"
#include "runtime/session.h"
#include "support/devices.h"
#include "support/late_device.h"
#include "support/sample_architectures.h"

using namespace spillway;
using Floats = std::vector<float>;

namespace {

constexpr int batch_tokens = 32;

/// The first of three layers is resident, the second in RAM and the third on disk.
Placement mixed_placement(const ModelSpec& spec) {
    const WeightLayout layout = weight_layout(spec);
    Placement placement;
    for (size_t i = 0; i < (layout.experts.empty() ? layout.layers : layout.experts).size(); ++i)
        placement.layers.push_back(std::array{Tier::Vram, Tier::Ram, Tier::Disk}[i % 3]);
    if (!layout.experts.empty()) placement.expert_homes.assign(placement.layers.size(), Tier::Ram);
    return placement;
}

struct Streamed {
    Streamed(Device& device, const std::filesystem::path& path)
        : model(path),
          files(model.gguf.shards()),
          weights(device, files, model.spec, 256, traffic),
          runner(device, model.spec, batch_tokens) {
        weights.place(mixed_placement(model.spec));
    }

    /// The logits after each of some passes that start at a slot.
    Floats read(int first, std::initializer_list<int> passes, const Control& control = {}) {
        Floats all;
        context.truncate(first);
        for (const int count : passes) {
            std::vector<Token> tokens(count);
            for (int i = 0; i < count; ++i) tokens[i] = (context.size() + i) * 37 % 512;
            context.extend(tokens, {Phase::Prefill, control});
            const std::span<const float> logits = context.logits(count - 1);
            if (context.size() >= 105) all.insert(all.end(), logits.begin(), logits.end());
        }
        return all;
    }
    Floats read_in_batches() { return read(0, {5, 32, 32, 32, 4, 1}); }
    Floats read_in_a_sweep() { return read(0, {5, 100, 1}); }

    ModelFile model;
    ModelFiles files;
    Traffic traffic;
    WeightStore weights;
    Runner runner;
    Context context{runner, weights, 256};
};

std::shared_ptr<Device> with_own_memory(DeviceChoice choice) {
    return open_device({.device = choice, .vram_budget_bytes = 1 << 30, .threads = 2}).device;
}

}  // namespace

class SweepTest : public QObject {
    Q_OBJECT

    std::filesystem::path write(const gguf::Writer& model) {
        std::filesystem::path path = folder_.filePath("model.gguf").toStdString();
        model.write(path);
        return path;
    }

    const testing::Samples samples_ = testing::sample_architectures();
    QTemporaryDir folder_;

private Q_SLOTS:
    void a_sweep_gives_the_logits_of_its_batches_data() { testing::add_device_rows(); }
    void a_sweep_gives_the_logits_of_its_batches() {
        SPILLWAY_FETCH_DEVICE();
        const std::shared_ptr<Device> opened = with_own_memory(device);
        for (const char* name : {"llama", "gemma3", "qwen35", "nemotron_h_moe", "qwen35moe",
                                 "gpt-oss", "deepseek2", "lfm2moe", "qwen4exp"}) {
            Streamed streamed(*opened, write(samples_.at(name)));
            const Floats expected = streamed.read_in_batches();
            QVERIFY2(streamed.read_in_a_sweep() == expected, name);
            QVERIFY2(streamed.read(69, {32, 4, 1}) == expected, name);  // An edit within it.
        }
    }

    void it_waits_for_its_fences() {
        for (const char* name : {"llama", "qwen3moe"}) {
            const auto path = write(samples_.at(name));
            const Floats expected =
                Streamed(*with_own_memory(DeviceChoice::Cpu), path).read_in_batches();
            for (const testing::LateDevice::Options& options : {testing::LateDevice::Options(),
                                                                {.late_compute = false},
                                                                {.late_transfer = false}}) {
                testing::LateDevice late(options);
                QVERIFY2(Streamed(late, path).read_in_a_sweep() == expected, name);
            }
        }
    }

    void the_next_layers_experts_come_while_one_is_computed_data() { testing::add_device_rows(); }
    void the_next_layers_experts_come_while_one_is_computed() {
        SPILLWAY_FETCH_DEVICE();
        const auto path = write(testing::random_model({.layers = 6, .experts = 8}));
        const Footprint mixture{.layer_bytes = {1}, .active_share = 1, .work = {1, 1, 6}};
        const CostModel fast_link(mixture, {.compute = 1, .upload = 1e9, .arithmetic = 1e18});
        const auto check = [&](Device& tested) {
            const Floats expected = Streamed(tested, path).read_in_batches();
            Streamed streamed(tested, path);
            streamed.weights.set_costs(fast_link);

            // The first layer starts on the card, and the second in RAM.
            const uint64_t before = streamed.traffic.uploaded_bytes;
            uint64_t during_first_layer = 0;
            streamed.read(0, {100}, {{}, [&](uint64_t done, uint64_t total) {
                                         if (6 * done <= total)
                                             during_first_layer =
                                                 streamed.traffic.uploaded_bytes - before;
                                     }});
            QVERIFY(during_first_layer > 0);
            QCOMPARE(streamed.read_in_a_sweep(), expected);
            QCOMPARE(streamed.read_in_batches(), expected);
        };
        check(*with_own_memory(device));
        if (on_gpu) return;
        for (const testing::LateDevice::Options& options :
             {testing::LateDevice::Options(), {.late_compute = false}, {.late_transfer = false}}) {
            testing::LateDevice late(options);
            check(late);
        }
    }

    void progress_rises_and_a_stop_anywhere_leaves_the_context_as_it_was() {
        const std::shared_ptr<Device> device = with_own_memory(DeviceChoice::Cpu);
        Streamed streamed(*device, write(samples_.at("qwen35")));
        const Floats expected = streamed.read_in_batches();
        std::vector<double> shares;
        streamed.read(5, {100},
                      {{}, [&](uint64_t done, uint64_t total) {
                           shares.push_back(static_cast<double>(done) / static_cast<double>(total));
                       }});
        QVERIFY(std::ranges::adjacent_find(shares, std::greater_equal()) == shares.end());
        QCOMPARE(shares.back(), 1);

        for (size_t step = 1; step < shares.size(); step += 3) {
            std::stop_source stop;
            size_t steps = 0;
            const Control stopping{stop.get_token(), [&](uint64_t /*done*/, uint64_t /*total*/) {
                                       if (++steps == step) stop.request_stop();
                                   }};
            QVERIFY_THROWS_EXCEPTION(Interrupted, streamed.read(5, {100}, stopping));
            QCOMPARE(streamed.context.size(), 5);
            QCOMPARE(streamed.read(5, {100, 1}), expected);
        }
    }

    void at_default_settings_a_long_prompt_reads_each_weight_once() {
        std::string prompt;
        for (int word = 0; word < 1800; ++word)
            prompt += std::string(" ") + "bdfgh"[word % 5] + "aeiou"[word / 7 % 5];
        for (const int experts : {0, 8}) {
            LoadOptions load{.model = write(testing::random_model({.layers = 8,
                                                                   .width = 128,
                                                                   .heads = 1,
                                                                   .kv_heads = 1,
                                                                   .head_size = 32,
                                                                   .context = 2048,
                                                                   .experts = experts})),
                             .device = DeviceChoice::Cpu};
            const auto reply = [&](uint64_t& disk_bytes) {
                Session session(load);
                session.load();
                const uint64_t before = session.planner()->traffic().disk_bytes;
                const ReplyStats stats = session.generate(
                    {.raw_prompt = prompt, .sampling = {.seed = 1}, .max_tokens = 1}, {}, [] {});
                disk_bytes = session.planner()->traffic().disk_bytes - before;
                return stats;
            };
            uint64_t disk_bytes = 0;
            const ReplyStats resident = reply(disk_bytes);
            QCOMPARE(resident.passes, 4);

            load.resident_layers = 1;
            const ReplyStats streamed = reply(disk_bytes);
            QCOMPARE(streamed.tokens, resident.tokens);
            QCOMPARE(streamed.passes, 1);
            // The disk runs a few layers ahead, into the next pass.
            const uint64_t file_bytes = std::filesystem::file_size(load.model);
            QVERIFY(disk_bytes > file_bytes / 4 && disk_bytes < 2 * file_bytes);
        }
    }
};

QTEST_GUILESS_MAIN(SweepTest)
#include "sweep_test.moc"
