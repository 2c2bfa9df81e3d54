// The lossy shortcuts, which must own up when they change a reply.
#include <QTest>

#include "decode_fixture.h"
#include "spillway/tools.h"
#include "support/compare.h"
#include "support/devices.h"

using namespace spillway;
using namespace spillway::testing;

class ShortcutsTest : public DecodeFixture {
    Q_OBJECT

private Q_SLOTS:
    void skipped_layers_are_not_transferred_and_leave_no_trace() {
        LoadOptions load = options();
        load.resident_layers = 0;
        const ReplyStats exact = reply(load, ask(sampled)).stats;
        load.shortcuts.skip_threshold = 1;
        const ReplyStats untouched = reply(load, ask(sampled)).stats;
        QCOMPARE(untouched.tokens, exact.tokens);
        QVERIFY(!untouched.is_lossy());

        load.shortcuts.skip_threshold = 0;
        Session session(load);
        session.load();
        const Traffic& traffic = session.planner()->traffic();
        const TrafficCount loaded = traffic.count();
        const ReplyStats lossy = write_reply(session, ask(sampled));
        QCOMPARE(lossy.skipped_layers, 4);
        QVERIFY(lossy.tokens != exact.tokens);
        QCOMPARE(session.context().size(), lossy.prompt_tokens);
        // The prompt's pass has six layers, the 39 others two, and the ring runs one ahead.
        const WeightLayout layout = weight_layout(session.model().spec);
        SPILLWAY_VERIFY_BELOW((traffic.count() - loaded).uploaded_bytes,
                              (6 + 39 * 2 + 4) * layout.layers[0].bytes());
    }

    void a_layer_whose_keys_others_use_is_never_skipped() {
        LoadOptions load = options();
        load.model =
            write("sharing.gguf", {.layers = 6, .architecture = "gemma4", .shared_layers = 2});
        load.resident_layers = 0;
        load.shortcuts.skip_threshold = 0;
        Session session(load);
        session.load();
        write_reply(session, continue_bytes(100, 1));  // Leaves other keys in the reply's slots.
        const ReplyStats stats = write_reply(session, ask(sampled));
        QCOMPARE(stats.tokens, reply(load, ask(sampled)).stats.tokens);
        QCOMPARE(stats.skipped_layers, 2);
    }

    void layers_are_judged_on_sixteen_tokens_wherever_a_batch_ends() {
        LoadOptions load = options();
        load.model = write(
            "long.gguf",
            {.layers = 6, .width = 64, .ffn = 64, .heads = 2, .head_size = 16, .context = 1024});
        load.shortcuts.skip_threshold = 0;
        Session session(load);
        session.load();
        int last_start = 0;
        const ReplyStats stats =
            write_reply(session, continue_bytes(session.context().batch_tokens(), 1),
                        [&] { last_start = session.context().size(); });
        QCOMPARE(stats.prompt_tokens - last_start, 16);
    }

    void early_exit_leaves_the_drafts_room_to_layers() {
        LoadOptions load = options({.draft_model = draft_});
        load.shortcuts.early_exit = 0.9F;
        QCOMPARE(forecast(load).plan.vram.draft_bytes, 0U);
    }

    void early_exits_leave_the_cache_as_full_passes_would() {
        std::vector<Token> text{1, 310, 320};
        LoadOptions load = options();
        load.shortcuts.early_exit = 0;
        Session session(load);
        session.load();
        LayerShortcuts shortcuts = session.shortcuts();
        std::vector<std::vector<float>> rows;
        for (int i = 0; i < 15; ++i) {
            text.push_back(330 + i);
            const std::span<const float> logits = shortcuts.logits_after(text, {});
            rows.emplace_back(logits.begin(), logits.end());
        }
        // Seventeen tokens were waiting at the fourteenth pass, which so went all the way.
        QCOMPARE(shortcuts.early_exits(), 14);
        std::vector<std::vector<float>> exact;
        compute_logits(options(), text, [&](std::span<const float> logits) {
            exact.emplace_back(logits.begin(), logits.end());
        });
        QVERIFY(rows[12] != exact[15]);
        QCOMPARE(rows[13], exact[16]);
        const std::span<const float> last =
            session.context().logits(session.context().read_rest(text, {}));
        QCOMPARE(std::vector(last.begin(), last.end()), exact.back());
        QVERIFY(reply(load, ask(sampled)).stats.is_lossy());
    }

    void layers_are_requantised_only_while_they_stream_from_ram_data() { add_device_rows(); }
    void layers_are_requantised_only_while_they_stream_from_ram() {
        SPILLWAY_FETCH_DEVICE();
        const auto logits_of = [](const LoadOptions& load) {
            std::vector<float> all;
            compute_logits(load, std::array{1, 400, 401}, [&](std::span<const float> row) {
                all.insert(all.end(), row.begin(), row.end());
            });
            return all;
        };
        const LoadOptions exact = options({DraftChoice::Off}, device);
        LoadOptions load = exact;
        load.shortcuts.requant_q4k = true;
        // Sixteen even levels leave an error of a sixteenth of a uniform weight's spread.
        const double error = relative_error(logits_of(load), logits_of(exact));
        QVERIFY(error > 0);
        SPILLWAY_VERIFY_BELOW(error, 0.2);

        EngineClient engine;
        QCOMPARE(engine.load(load).plan.ram.weights_bytes,
                 forecast(exact).plan.ram.weights_bytes * 144 / 272);
        QCOMPARE(engine.generate(ask(sampled)).stats.requantized_layers, 2);
        engine.await<event::Placed>(engine->place(6));
        const ReplyStats resident = engine.generate(ask(sampled)).stats;
        QVERIFY(!resident.is_lossy());
        QCOMPARE(resident.tokens, reply(exact, ask(sampled)).stats.tokens);
    }
};

QTEST_GUILESS_MAIN(ShortcutsTest)
#include "shortcuts_test.moc"
