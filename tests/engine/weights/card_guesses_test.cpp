// A card that runs its own cache fetches experts on a guess, beside its other work.
#include <QTest>

#include "device/watched_device.h"
#include "expert_fixture.h"
#include "support/compare.h"
#include "support/devices.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

constexpr Speeds guesses_pay{.compute = 1e8, .upload = 1e8};

/// Makes its fetches as late as it may: at the next join.
class LateFetcher final : public WatchedDevice {
public:
    LateFetcher(const LoadOptions& load, int skipped_joins)
        : WatchedDevice(open_device(load).device,
                        [](Queue& /*queue*/, const char* /*name*/, const auto& work) { work(); }),
          skipped_joins_(skipped_joins) {}

    void fetch_aside(const ExpertFetches* fetches) override { waiting_.push_back(fetches); }
    void join_aside() override {
        if (waiting_.empty() || skipped_joins_-- > 0) return;
        for (const ExpertFetches* fetches : std::exchange(waiting_, {}))
            WatchedDevice::fetch_aside(fetches);
    }

private:
    int skipped_joins_;
    std::vector<const ExpertFetches*> waiting_;
};

}  // namespace

class CardGuessesTest : public ExpertFixture {
    Q_OBJECT

private Q_SLOTS:
    void guesses_change_no_logit_and_count_as_misses_data() { add_device_rows(); }
    void guesses_change_no_logit_and_count_as_misses() {
        SPILLWAY_FETCH_DEVICE();
        const Floats expected = logits_for(options(experts_, device));
        for (const int cached : {1, 3}) {
            const auto traffic_at = [&](const Speeds& speeds) {
                Session session(options(experts_, device, cached));
                session.load();
                assume(session, speeds);
                return traffic_of(session, [&] {
                    for (int chat = 0; chat < 3; ++chat) QCOMPARE(logits_of(session), expected);
                });
            };
            const TrafficCount plain = traffic_at(too_fast_to_guess);
            const TrafficCount guessed = traffic_at(guesses_pay);
            QVERIFY(guessed.uploaded_bytes > plain.uploaded_bytes);  // Some guesses are wrong.
            QVERIFY(guessed.expert_misses >= plain.expert_misses);
            QCOMPARE(guessed.expert_hits + guessed.expert_misses,
                     plain.expert_hits + plain.expert_misses);
        }
    }

    void right_guesses_leave_the_cpu_less_to_do_data() { add_device_rows(); }
    void right_guesses_leave_the_cpu_less_to_do() {
        SPILLWAY_FETCH_DEVICE();
        const Floats expected = logits_for(options(experts_, device));
        const auto assisted_bytes = [&](double compute_rate) {
            Session session(options(experts_, device, 1));
            session.load();
            assume(session, with_cpu({1e8, 1e8}, compute_rate));
            const TrafficCount traffic = traffic_of(session, [&] {
                SPILLWAY_VERIFY_BELOW(relative_error(logits_of(session), expected),
                                      on_gpu ? 0.1 : 1e-30);
            });
            return traffic.assisted_bytes;
        };
        QVERIFY(assisted_bytes(1e8) < assisted_bytes(1e15));
    }

    void no_expert_is_computed_before_its_fetch_is_joined() {
        const LoadOptions load = options(experts_, DeviceChoice::Cpu, 1);
        const auto logits_without = [&](int joins) {
            Session session(load, {std::make_shared<LateFetcher>(load, joins), {.has_vram = true}});
            session.load();
            assume(session, guesses_pay);
            return logits_of(session);
        };
        const Floats expected = logits_for(options(experts_, DeviceChoice::Cpu));
        QCOMPARE(logits_without(0), expected);
        QVERIFY(logits_without(3) != expected);
    }

    void guessing_rests_while_it_does_not_pay() {
        for (const auto& [speeds, pays] : {std::pair{guesses_pay, true}, {fast_link, false}}) {
            Session session(options(experts_, DeviceChoice::Cpu, 1));
            session.load();
            assume(session, speeds);
            Token token = 0;
            const auto version_after = [&](int passes) {
                for (int pass = 0; pass < passes; ++pass) {
                    session.context().truncate(0);
                    session.context().extend(std::array{token++}, {Phase::Decode});
                }
                return session.weights().recordable_version().value();
            };
            const uint64_t guessing = version_after(1);
            QCOMPARE(version_after(GuessTrial::trial_passes) == guessing, pays);
            QCOMPARE(version_after(GuessTrial::rest_passes), guessing);
        }
    }

    void a_pass_that_ends_early_waits_for_its_guesses() {
        struct Exit final : Taps {
            bool after_layer(int layer, Activations /*residual*/) override { return layer < 1; }
        } exit;
        const LoadOptions load = options(experts_, DeviceChoice::Cpu, 1);
        Session session(load, {std::make_shared<LateFetcher>(load, 0), {.has_vram = true}});
        session.load();
        assume(session, guesses_pay);
        session.context().extend(std::array{Token{0}}, {.phase = Phase::Decode, .taps = &exit});
        Session fresh(options(experts_, DeviceChoice::Cpu));
        fresh.load();
        QCOMPARE(logits_of(session, {12}), logits_of(fresh, {12}));
    }

    /// The second of the passes is being recorded.
    void a_pass_that_fails_before_any_fetch_leaves_no_slot_half_filled_data() { add_device_rows(); }
    void a_pass_that_fails_before_any_fetch_leaves_no_slot_half_filled() {
        SPILLWAY_FETCH_DEVICE();
        const LoadOptions load = options(experts_, device, 1);
        Session fresh(options(experts_, device));
        fresh.load();
        const Floats expected = logits_of(fresh, {1, 1, 1, 20});
        const Floats of_all_sizes = logits_of(fresh);
        int fetches_to_failure = 0;
        const auto failing = std::make_shared<WatchedDevice>(
            open_device(load).device,
            [&](Queue& /*queue*/, std::string_view name, const auto& work) {
                if (name.starts_with("fetch_") && --fetches_to_failure == 0) throw Interrupted();
                work();
            });
        for (const Speeds& speeds : {too_fast_to_guess, guesses_pay, with_cpu({1e8, 1e8}, 1e8)}) {
            const int fetches = speeds.compute == too_fast_to_guess.compute ? 8 : 14;
            for (int fetch = 1; fetch <= fetches; ++fetch) {
                Session session(load, {failing, {.has_vram = true}});
                session.load();
                assume(session, speeds);
                fetches_to_failure = fetch;
                QVERIFY_THROWS_EXCEPTION(Interrupted, logits_of(session, {1, 1}));
                SPILLWAY_VERIFY_BELOW(relative_error(logits_of(session, {1, 1, 1, 20}), expected),
                                      on_gpu && speeds.assist ? 0.1 : 1e-30);
                if (!on_gpu) QCOMPARE(logits_of(session), of_all_sizes);
            }
        }
    }
};

QTEST_GUILESS_MAIN(CardGuessesTest)
#include "card_guesses_test.moc"
