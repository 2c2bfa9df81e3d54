#include <QTest>

#include <algorithm>

#include "plan/planner.h"
#include "support/compare.h"

using namespace spillway;

namespace {

/// 80 layers of 100 bytes. With any layer streamed, the device needs 400 bytes besides.
CostModel example(bool has_vram = true) {
    return {{.has_vram = has_vram,
             .layer_bytes = std::vector<uint64_t>(80, 100),
             .output_bytes = 150,
             .kv_bytes = 90,
             .device_scratch_bytes = 40,
             .host_scratch_bytes = 30,
             .ring_bytes = 120,
             .loading_staging_bytes = 20,
             .streaming_staging_bytes = 110,
             .context_tokens = 4096,
             .work = {8150}},
            {}};
}

Budgets budgets(uint64_t vram, uint64_t ram) {
    return {{vram, vram}, {ram, ram}};
}

qsizetype count(const Plan& plan, Tier tier) {
    return std::count(plan.layers.begin(), plan.layers.end(), tier);
}

/// The most layers in a row that are not in `tier`.
int longest_gap(const std::vector<Tier>& layers, Tier tier) {
    int longest = 0;
    for (int run = 0; const Tier layer : layers)
        longest = std::max(longest, run = layer == tier ? 0 : run + 1);
    return longest;
}

}  // namespace

class PlannerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void auto_fills_vram_then_ram_then_leaves_the_rest_on_disk() {
        const Plan plan = make_plan(example(), budgets(4499, 1200), std::nullopt);
        QCOMPARE(plan.refusal, "");
        QCOMPARE(count(plan, Tier::Vram), 40);
        QCOMPARE(count(plan, Tier::Ram), 10);
        QCOMPARE(plan.disk_bytes, 3000U);
        QCOMPARE(plan.vram.total_bytes(), 4400U);
        QCOMPARE(plan.ram.total_bytes(), 1140U);
    }

    void a_model_that_fits_needs_no_ring() {
        const Plan plan = make_plan(example(), budgets(8280, 50), std::nullopt);
        QCOMPARE(plan.refusal, "");
        QCOMPARE(plan.resident_layers, 80);
        QCOMPARE(plan.vram.ring_bytes, 0U);
    }

    void graphs_are_billed_only_where_nothing_streams() {
        Footprint footprint = example().footprint();
        footprint.graph_bytes = 7;
        const CostModel costs(footprint, {});
        QCOMPARE(make_plan(costs, budgets(4400, 9000), std::nullopt).resident_layers, 40);
        QCOMPARE(make_plan(costs, budgets(9000, 9000), std::nullopt).vram.total_bytes(), 8287U);
    }

    void without_vram_resident_layers_are_in_ram_and_the_rest_on_disk() {
        const Plan plan = make_plan(example(false), budgets(0, 2540), std::nullopt);
        QCOMPARE(count(plan, Tier::Ram), 20);
        QCOMPARE(count(plan, Tier::Disk), 60);
        QCOMPARE(plan.ram.total_bytes(), 2540U);
        QCOMPARE(plan.vram.total_bytes(), 0U);
    }

    void auto_leaves_a_reserve_that_the_user_may_take() {
        const Budgets reserved{{4400, 4700}, {9000, 9000}};
        const Plan plan = make_plan(example(), reserved, 43);
        QCOMPARE(plan.refusal, "");
        QCOMPARE(plan.auto_resident_layers, 40);
        QCOMPARE(plan.max_resident_layers, 43);
        SPILLWAY_VERIFY_MENTIONS(make_plan(example(), reserved, 44).refusal,
                                 "the most that fit is 43");
    }

    void a_refusal_names_the_memory_that_is_short() {
        SPILLWAY_VERIFY_MENTIONS(make_plan(example(), budgets(399, 9000), {}).refusal, "of VRAM");
        SPILLWAY_VERIFY_MENTIONS(make_plan(example(), budgets(4400, 139), {}).refusal, "of RAM");
    }

    void one_more_resident_layer_moves_one_layer() {
        for (int resident = 0; resident < 80; ++resident) {
            const Plan before = make_plan(example(), budgets(9000, 9000), resident);
            const Plan after = make_plan(example(), budgets(9000, 9000), resident + 1);
            int moved = 0;
            for (int i = 0; i < 80; ++i) moved += before.layers[i] != after.layers[i] ? 1 : 0;
            QCOMPARE(moved, 1);
        }
    }

    void every_tier_is_spread_through_the_stack() {
        for (int resident = 4; resident <= 60; ++resident) {
            const Plan plan = make_plan(example(), budgets(9000, 1200), resident);
            for (const Tier tier : {Tier::Vram, Tier::Ram, Tier::Disk}) {
                QVERIFY(longest_gap(plan.layers, tier) <=
                        2 * qsizetype{80} / count(plan, tier) + 1);
            }
        }
    }

    void a_deep_ring_takes_the_room_of_layers_and_gives_way_to_the_slider() {
        const Plan plan = make_plan(example(), budgets(4400, 9000), std::nullopt, 6);
        QCOMPARE(plan.ring_layers, 6);
        QCOMPARE(plan.resident_layers, 34);
        QCOMPARE(plan.vram.total_bytes(), 4400U);
        QCOMPARE(plan.max_resident_layers, 40);
        QCOMPARE(make_plan(example(), budgets(4400, 9000), 37, 6).ring_layers, 3);
        QCOMPARE(make_plan(example(), budgets(4400, 9000), 40, 6).refusal, "");
        QCOMPARE(make_plan(example(), budgets(9000, 9000), 78, 6).ring_layers, 2);
    }

    void every_size_of_expert_gets_its_share_of_the_slots() {
        // The layers that the usual order starts with are all small, and one size is rare.
        std::vector<uint64_t> sizes(24, 1200);
        const std::vector<int> order = placement_order(24);
        for (const int layer : std::span(order).first(12)) sizes[layer] = 1000;
        sizes[order.back()] = 2000;
        const CostModel mixture({.has_vram = true, .layer_bytes = sizes, .active_share = 0.25}, {});
        for (const int resident : {1, 6, 13}) {
            const Plan plan = make_plan(mixture, budgets(99'000, 99'000), resident);
            int large = 0;
            for (size_t i = 0; i < sizes.size(); ++i)
                large += plan.layers[i] == Tier::Vram && sizes[i] > 1000 ? 1 : 0;
            QCOMPARE(large, (resident + 1) / 2);
            QCOMPARE(plan.layers[order.back()], Tier::Vram);
        }
    }

    void resident_experts_get_a_copy_in_ram_while_that_has_room() {
        const CostModel mixture({.has_vram = true,
                                 .layer_bytes = std::vector<uint64_t>(4, 1200),
                                 .active_share = 0.25,
                                 .output_bytes = 500},
                                {});
        const auto homes = [&](uint64_t vram, uint64_t ram, Tier tier) {
            return std::ranges::count(make_plan(mixture, budgets(vram, ram), {}).expert_homes,
                                      tier);
        };
        QCOMPARE(homes(2900, 4800, Tier::Ram), 4);
        QCOMPARE(homes(2900, 3600, Tier::Vram), 1);
        QCOMPARE(homes(1700, 0, Tier::Disk), 3);
        QCOMPARE(homes(5300, 4800, Tier::Vram), 4);
    }
};

QTEST_GUILESS_MAIN(PlannerTest)
#include "planner_test.moc"
