// Who sees to weights that are in RAM: the card by itself, the host, or the CPU as a second engine.
#include <QTest>

#include <numeric>

#include "device/cpu_device.h"
#include "device/watched_device.h"
#include "expert_fixture.h"
#include "support/compare.h"
#include "support/devices.h"
#include "weights/measure.h"

using namespace spillway;
using namespace spillway::testing;

class FetchingTest : public ExpertFixture {
    Q_OBJECT

private Q_SLOTS:
    void the_cpus_share_follows_the_rates_data() { add_device_rows(); }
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
        add_device_rows();
    }
    void experts_fetched_on_a_guess_change_no_logit_and_count_as_misses() {
        SPILLWAY_FETCH_DEVICE();
        const Floats expected = logits_for(options(experts_, device));
        const auto traffic_at = [&](double upload_rate) {
            // With every expert in RAM the card would do this by itself.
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
        add_device_rows();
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
            assume(card, too_fast_to_guess);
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

    void a_card_gives_the_cpu_its_share_without_the_engine_data() { add_device_rows(); }
    void a_card_gives_the_cpu_its_share_without_the_engine() {
        SPILLWAY_FETCH_DEVICE();
        const Floats expected = logits_for(options(experts_, device));
        for (const auto& [rates, least, most] :
             {std::tuple{slow_cpu, 0.0, 0.0}, {even_rates, 0.1, 0.7}, {slow_link, 0.9, 1.0}}) {
            Session session(options(experts_, device, 1));
            session.load();
            assume(session, with_cpu(rates));
            for (int chat = 0; chat < 3; ++chat)
                SPILLWAY_VERIFY_BELOW(relative_error(logits_of(session), expected),
                                      on_gpu ? 0.1 : 1e-30);
            const TrafficCount traffic = traffic_of(session, [&] {
                logits_of(session, {1, 1, 3, 1, 7});
            });
            QVERIFY(session.weights().recordable_version());
            const uint64_t missed_bytes =
                traffic.expert_misses * session.weights().layout().experts.front().offset(1);
            QCOMPARE(traffic.assisted_bytes + traffic.uploaded_bytes, missed_bytes);
            const double share = static_cast<double>(traffic.assisted_bytes) / missed_bytes;
            QVERIFY2(share >= least && share <= most, std::to_string(share).c_str());
        }
    }

    void the_card_takes_the_cache_over_once_ram_has_room_for_all() {
        const LoadOptions load = options(experts_, DeviceChoice::Cpu, 1);
        Session session(with_ram_for(load, 2));
        session.load();
        assume(session, fast_link);
        const Floats expected = logits_of(session);
        QVERIFY(!session.weights().recordable_version());
        session.weights().place(placement_of(Session(load).feasible_plan(1)));
        QCOMPARE(traffic_of(session, [&] { QCOMPARE(logits_of(session), expected); }).disk_bytes,
                 0U);
        QVERIFY(session.weights().recordable_version());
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

QTEST_GUILESS_MAIN(FetchingTest)
#include "fetching_test.moc"
