// The cost model alone. Expected times are worked out by hand, from round rates.
#include <QTest>

#include "engine/plan/cards.h"
#include "plan/pass_times.h"
#include "support/compare.h"

using namespace spillway;
using testing::Card;

namespace {

/// 80 layers of 1 MB, and an output matrix of as much.
Footprint stack(bool is_gpu = true) {
    return {.has_vram = is_gpu,
            .is_gpu = is_gpu,
            .layer_bytes = std::vector<uint64_t>(80, 1'000'000),
            .output_bytes = 1'000'000,
            .work = {81e6, 81e6, 80}};
}

/// Every other layer is resident. Of the rest, so many are on disk.
Placement half_streamed(int on_disk = 0, int ring_layers = 1) {
    Placement placement{std::vector(80, Tier::Vram), {}, ring_layers};
    for (int i = 0; i < 40; ++i) placement.layers[2 * i + 1] = i < on_disk ? Tier::Disk : Tier::Ram;
    return placement;
}

const Placement all_resident{std::vector(80, Tier::Vram)};

double seconds(const CostModel& costs, const Placement& placement, int tokens = 1) {
    return costs.pass(placement, tokens).time.count();
}

double off_by(double actual, double expected) {
    return std::abs(actual / expected - 1);
}

}  // namespace

class CostModelTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void the_slowest_stage_sets_the_time() {
        const CostModel costs(stack(), {.compute = 810e6, .upload = 20e6, .disk = 6e6});
        QCOMPARE(costs.pass(all_resident, 1).bottleneck, Bottleneck::Compute);
        QCOMPARE(seconds(costs, all_resident), 0.1);
        QCOMPARE(costs.pass(half_streamed(), 1).bottleneck, Bottleneck::Upload);
        QCOMPARE(seconds(costs, half_streamed()), 2.0);
        QCOMPARE(costs.pass(half_streamed(30), 1).bottleneck, Bottleneck::Disk);
        QCOMPARE(seconds(costs, half_streamed(30)), 5.0);
    }

    void an_unmeasured_link_gives_no_time() {
        const CostModel costs(stack(), {.compute = 1, .upload = 1});
        QCOMPARE(costs.reply(half_streamed(1)).tokens_per_s, 0.0);
    }

    void the_link_idles_while_more_layers_compute_than_the_ring_holds() {
        // Forty resident layers in a row take 0.5 s, of which a layer of the ring fills 0.025.
        const CostModel costs(stack(), {.compute = 80e6, .upload = 40e6});
        Placement bunched = half_streamed();
        std::ranges::sort(bunched.layers);
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, bunched), 1.49), 0.01);
        bunched.ring_layers = 10;
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, bunched), 1.265), 0.01);
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, half_streamed(0, 2)), 1.0125), 0.01);
    }

    void a_pause_is_free_for_as_long_as_the_ring_takes_to_fill() {
        const CostModel costs(stack(), {.compute = 1e12, .upload = 10e6});
        SPILLWAY_VERIFY_BELOW(off_by(costs.pass(half_streamed(0, 1), 1).slack.count(), 0.1), 0.01);
        SPILLWAY_VERIFY_BELOW(off_by(costs.pass(half_streamed(0, 5), 1).slack.count(), 0.5), 0.01);
        QCOMPARE(costs.pass(all_resident, 1).slack.count(), 0.0);
    }

    void time_is_a_staircase_with_the_cpus_share_at_its_foot() {
        const CostModel costs(stack(), {.compute = 8100e6,
                                        .upload = 40e6,
                                        .arithmetic = 512 * 81e6,
                                        .assist = AssistRates{40e6, 40e6}});
        for (const int tokens : {1, 8})
            SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, half_streamed(), tokens), 0.52), 0.05);
        for (const int tokens : {9, 256}) {
            QCOMPARE(costs.pass(half_streamed(), tokens).cpu_share.pattern, 0U);
            SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, half_streamed(), tokens), 1), 0.01);
        }
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, half_streamed(), 1024), 2), 0.01);
    }

    void the_cpu_takes_less_of_a_batch_that_costs_it_more() {
        // Three tokens cost it three times one, so it takes a quarter in place of a half.
        const CostModel costs(stack(), {.compute = 1e12,
                                        .upload = 40e6,
                                        .arithmetic = 1e18,
                                        .assist = AssistRates{40e6, 40e6, {2, 4, 1000}}});
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, half_streamed(), 3), 0.75), 0.01);
        QCOMPARE(costs.pass(half_streamed(), 8).cpu_share.pattern, 0U);
    }

    void the_cpu_takes_experts_only_where_it_beats_the_link_alone() {
        // An expert takes the link 20 ms, or 40 beside the CPU, which takes 10 and 25 to start.
        const AssistRates together{.cpu = 100e6, .upload = 25e6, .experts_start_s = 0.025};
        const CostModel costs(stack(), {.upload = 50e6, .assist = together});
        constexpr uint64_t expert_bytes = 1'000'000;
        for (const auto& [missing, for_cpu] : {std::pair(0, 0), {1, 0}, {2, 0}, {3, 2}, {8, 6}})
            QCOMPARE(costs.experts_for_cpu(missing, expert_bytes), for_cpu);
    }

    void on_the_cpu_copies_add_to_the_arithmetic_and_a_timed_pass_corrects_them() {
        // Twenty layers and a fixed cost of one take a second to copy; arithmetic takes two.
        CostModel costs(stack(false), {.compute = 40.5e6, .upload = 21e6, .disk = 1e12});
        const Placement resident{std::vector(80, Tier::Ram)};
        Placement streamed = resident;
        std::fill_n(streamed.layers.begin(), 20, Tier::Disk);
        QCOMPARE(seconds(costs, streamed), 3.0);
        costs.correct(streamed, {.time = Seconds(7)});
        QCOMPARE(seconds(costs, streamed), 7.0);
        QCOMPARE(seconds(costs, resident), 2.0);
        std::fill_n(streamed.layers.begin(), 41, Tier::Disk);
        QCOMPARE(seconds(costs, streamed), 12.0);
    }

    void a_pass_corrects_only_what_limits_it_whatever_its_size() {
        const CostModel first(stack(), {.compute = 8100e6,
                                        .upload = 20e6,
                                        .disk = 6e6,
                                        .arithmetic = 1e12,
                                        .assist = AssistRates{20e6, 20e6}});
        const std::array<std::pair<Placement, int>, 4> cases{{{all_resident, 1},
                                                              {half_streamed(), 1},
                                                              {half_streamed(), 256},
                                                              {half_streamed(40), 1}}};
        for (const auto& timed : cases) {
            CostModel costs = first;
            const auto& [placement, tokens] = timed;
            costs.correct(placement, {tokens, Seconds(1.5 * seconds(first, placement, tokens))});
            for (const auto& other : cases) {
                const double ratio = seconds(costs, other.first, other.second) /
                                     seconds(first, other.first, other.second);
                SPILLWAY_VERIFY_BELOW(off_by(ratio, &other == &timed ? 1.5 : 1), 0.02);
            }
        }
    }

    void a_disk_that_was_thought_fast_is_corrected_once_it_is_seen_to_limit() {
        CostModel costs(stack(), {.compute = 810e6, .upload = 20e6, .disk = 1e12});
        costs.correct(half_streamed(30), {.time = Seconds(10), .disk_never_rested = true});
        QCOMPARE(costs.speeds().disk, 3e6);
        QCOMPARE(seconds(costs, half_streamed()), 2.0);
    }

    void a_mixture_is_timed_from_its_active_share_and_its_misses() {
        // A token takes 21 MB of arithmetic, and half of its 20 MB of experts miss.
        Footprint mixture = stack();
        mixture.active_share = 0.25;
        mixture.work.bytes = 21e6;
        const Placement cached{half_streamed().layers, std::vector(80, Tier::Ram)};
        CostModel costs(mixture, {.compute = 21e6, .upload = 2e6, .arithmetic = 1e18});
        QVERIFY(seconds(costs, cached) < 5);  // Until it is seen that they are chosen at random.
        costs.correct(cached, {.time = Seconds(6), .expert_hit_rate = 0.5});
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, cached), 6), 0.01);
        // Two tokens touch seven experts in sixteen.
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, cached, 2), 36.0 / 21 + 8.75), 0.01);
        costs.correct(cached, {.time = Seconds(2), .expert_hit_rate = 0.9});
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, cached), 2), 0.01);
        QCOMPARE(std::lround(costs.speeds().compute / 1e6), 21);
    }

    void ram_spares_the_disk_more_than_its_share_unless_experts_are_chosen_at_random() {
        Footprint mixture = stack();
        mixture.active_share = 0.25;
        CostModel costs(mixture,
                        {.compute = 1e15, .upload = 1e15, .disk = 1e6, .arithmetic = 1e18});
        SPILLWAY_VERIFY_BELOW(seconds(costs, half_streamed(20)),
                              0.45 * seconds(costs, half_streamed(40)));
        // A second of this is arithmetic.
        costs.correct(half_streamed(20), {.time = Seconds(6), .expert_hit_rate = 0.5});
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, half_streamed(20)), 6), 0.01);
        SPILLWAY_VERIFY_BELOW(off_by(seconds(costs, half_streamed(40)), 11), 0.01);
    }

    void a_timing_corrects_the_sizes_with_the_same_limit() {
        PassTimes times([](int tokens) {
            return tokens <= 8 ? PassCost{Seconds(1), {}, Bottleneck::Upload, {1}}
                               : PassCost{Seconds(2), Seconds(0.5), Bottleneck::Upload};
        });
        times.record(256, Seconds(60));  // A first pass may have to load its kernels.
        QCOMPARE(times.estimate(256).count(), 2.0);
        for (int pass = 0; pass < 50; ++pass) times.record(256, Seconds(2.5), Seconds(0.7));
        SPILLWAY_VERIFY_BELOW(off_by(times.estimate(256).count(), 3), 0.01);
        SPILLWAY_VERIFY_BELOW(off_by(times.estimate(384).count(), 3), 0.01);
        QCOMPARE(times.estimate(16).count(), 2.0);  // Until a second size is as slow.
        for (int pass = 0; pass < 12; ++pass) times.record(128, Seconds(3));
        SPILLWAY_VERIFY_BELOW(off_by(times.estimate(16).count(), 3), 0.05);
        QCOMPARE(times.estimate(8).count(), 1.0);
        QCOMPARE(times.typical().value().tokens, 256);
        SPILLWAY_VERIFY_BELOW(off_by(times.typical()->time.count(), 3), 0.01);
    }

    /// It prints the table of docs/hardware.md.
    void a_streamed_70b_takes_the_largest_tree_that_its_card_hides_behind_the_link() {
        // The largest size whose arithmetic, 139 GFLOP a token, takes no longer than the uploads.
        for (const auto& [card, nodes] : {std::pair{testing::rtx_3060, 128},
                                          {testing::rtx_3090, 256},
                                          {testing::rtx_4090, 768}}) {
            const Plan alone = card.plan(testing::llama_70b(false));
            const Plan drafted = card.plan(testing::llama_70b(true));
            qInfo(
                "%s: 8B %.0f; 70B %.1f; with a draft %.1f, from %d nodes, %d layers, a ring of %d",
                card.name, card.plan(testing::llama_8b(false)).reply_tokens_per_s,
                alone.reply_tokens_per_s, drafted.reply_tokens_per_s, drafted.tree_nodes,
                drafted.resident_layers, drafted.ring_layers);
            QCOMPARE(drafted.refusal, "");
            QCOMPARE(alone.ring_layers, 1);
            QVERIFY(drafted.tree_nodes >= nodes * 2 / 3 && drafted.tree_nodes <= nodes * 3 / 2);
            QVERIFY(drafted.reply_tokens_per_s > 3 * alone.reply_tokens_per_s);
            const CostModel costs = card.costs(testing::llama_70b(false));
            QVERIFY(costs.pass(placement_of(alone), 1).cpu_share.pattern != 0);
        }
    }

    void a_resident_model_takes_a_small_tree() {
        for (const Card& card : {testing::rtx_3060, testing::rtx_3090, testing::rtx_4090}) {
            const Plan plan = card.plan(testing::llama_8b(true));
            QCOMPARE(plan.ring_layers, 0);
            QVERIFY(plan.tree_nodes <= 32);
        }
    }
};

QTEST_GUILESS_MAIN(CostModelTest)
#include "cost_model_test.moc"
