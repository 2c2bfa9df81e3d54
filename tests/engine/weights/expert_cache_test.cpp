// Which experts keep their slots, on the card and in RAM.
#include <QTest>

#include <array>

#include "weights/experts/ram_cache.h"

using namespace spillway;

class ExpertCacheTest : public QObject {
    Q_OBJECT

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

    void an_expert_fetched_ahead_displaces_passed_layers_first_and_never_the_running_one() {
        std::array<uint8_t, 40> memory{};
        ExpertCache cache({10, 10, 10, 10}, 4);
        cache.add_slots(0, memory.data());
        for (int layer = 0; layer < 4; ++layer) {
            cache.admit({layer, 0}, ExpertCache::Victims::None);
            cache.use({layer, 0}, 4 - layer);
        }
        cache.use({2, 3}, 1);
        QCOMPARE(cache.missing_by_count(2), (std::vector{3, 1, 2}));
        cache.begin_step();
        const auto victims_layer = [&](int expert) {
            const auto evicted = cache.admit({2, expert}, ExpertCache::Victims::Distant).evicted;
            return evicted ? evicted->layer : -1;
        };
        QCOMPARE(victims_layer(1), 0);
        QCOMPARE(victims_layer(2), 3);
        QCOMPARE(victims_layer(3), -1);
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
};

QTEST_GUILESS_MAIN(ExpertCacheTest)
#include "expert_cache_test.moc"
