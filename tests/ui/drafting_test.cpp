// Drafts and lossy shortcuts, in the real window on the real engine.
#include "app/hub/loopback_hub.h"
#include "store/chat_export.h"
#include "support/sample_architectures.h"
#include "ui/window_fixture.h"

using namespace spillway;
using namespace spillway::testing;

class DraftingTest : public QObject, WindowFixture {
    Q_OBJECT

private slots:
    void init() { set_up(); }
    void cleanup() { window_.reset(); }

    void a_streamed_model_is_offered_a_compatible_draft_from_the_library() {
        write_model(".lmstudio/models/small.gguf", "Small");
        const QString foreign = write_model("foreign.gguf");
        write_file(".lmstudio/models/foreign.gguf",
                   store::read_file(foreign, 1 << 30).replace("▁ba", "▁qq"));
        start_with_model();
        QVERIFY(!window_->find("suggestion"));
        QCOMPARE(window_->wait_for("drafters").property("text").toString(),
                 "Guesses come from lookup in the chat.");
        app().placement()->commit(1);
        QVERIFY(window_->wait_for("suggestion").property("text").toString().startsWith("Small "));
        window_->click("Use it as the draft");
        QTRY_VERIFY_WITH_TIMEOUT(app().placement()->plan().ram.draft_bytes > 0, slow_ms);
        QCOMPARE(app().placement()->plan().resident_layers, 1);
        QCOMPARE(app().placement()->ram()->parts()->rowCount(), 5);
        QCOMPARE(window_->wait_for("drafters").property("text").toString(),
                 "Guesses come from lookup in the chat and small.gguf.");
        QCOMPARE(app().model_options()->draft()->property("names").toStringList().filter("Q8_0"),
                 QStringList{"Small, Q8_0"});

        window_->wait_for("Draft choice").forceActiveFocus();
        window_->click("Draft choice");
        window_->click("Another file…");
        window_->choose_file(home_->path(".lmstudio/models/foreign.gguf"));
        QVERIFY(window_->wait_for("problem").property("text").toString().contains("vocabulary"));
        start();
        window_->wait_for("Small, Q8_0");
        choose("Draft", "Off");
        QCOMPARE(app().placement()->plan().ram.draft_bytes, 0U);
    }

    void the_panel_names_a_draft_head_and_says_why_one_is_not_used() {
        const std::string model = home_->path("m.gguf").toStdString();
        write_random_model(model, {.architecture = "qwen35", .draft_head = true});
        start({.model = model});
        window_->wait_for("Guesses come from lookup in the chat and the model's own draft head.");
        app().session()->reload_with(
            [](store::ModelSettings& settings) { settings.shortcuts.early_exit = 0.99F; });
        QCOMPARE(window_->wait_for("warning").property("text").toString(),
                 "The draft head is not used: early exit turns speculation off.");
        QVERIFY(!window_->find("drafters"));
    }

    void a_head_in_a_file_of_its_own_can_be_chosen_and_is_in_the_librarys_estimate() {
        const Samples samples = sample_tapping_heads();
        for (const char* name : {"target", "eagle3", "dflash"})
            samples.at(name).write(home_->path(name + QString(".gguf")).toStdString());
        start({.model = home_->path("target.gguf").toStdString()});
        for (const QString head : {"eagle3.gguf", "dflash.gguf"}) {
            window_->wait_for("Draft choice").forceActiveFocus();
            window_->click("Draft choice");
            window_->click("Another file…");
            window_->choose_file(home_->path(head));
            window_->wait_for("Guesses come from lookup in the chat and " + head + '.');
        }
        window_->press(Qt::Key_L, Qt::ControlModifier);
        window_->wait_for("Fits in RAM");
    }

    void a_draft_from_the_catalogue_is_downloaded_when_asked_for() {
        const QByteArray draft = store::read_file(write_model("served", "Served"), 1 << 30);
        const LoopbackHub hub({{"HuggingFaceTB/SmolLM2-135M-Instruct", {{"draft.gguf", draft}}}});
        start_with_model();
        // The window is told that this is a streamed SmolLM2 1.7B, which is too large for a test.
        event::Loaded larger{.model = app().session()->model(), .plan = app().placement()->plan()};
        larger.model.parameters = 1'700'000'000;
        larger.model.vocabulary_size = 49152;
        larger.plan.resident_layers = 0;
        emit app().link().received(larger);
        QVERIFY(
            window_->wait_for("suggestion").property("text").toString().startsWith("SmolLM2 135M"));
        QCOMPARE(hub.state().requests, 0);
        window_->click("Download it (259 MiB)");
        window_->wait_for("Served, Q8_0");
        QVERIFY(app().placement()->plan().ram.draft_bytes > 0);
        QCOMPARE(app().session()->name(), "Random model");
    }

    void lossy_shortcuts_are_off_until_chosen_and_mark_only_the_replies_that_they_touch() {
        start_with_model();
        QCOMPARE(window_->wait_for("shortcuts").property("text"), "None");
        window_->wait_for("shortcuts").forceActiveFocus();
        window_->click("shortcuts");
        choose("Skip layers", "From 0.90");
        window_->press(Qt::Key_Escape);
        window_->wait_for("1 on");
        app().session()->reload_with(
            [](store::ModelSettings& model) { model.shortcuts.skip_threshold = 0; });
        QTRY_COMPARE(app().session()->options().shortcuts.skip_threshold, 0.0F);

        app().placement()->commit(0);
        window_->click("composer");
        send_and_stop("Streamed");
        window_->wait_for("Lossy: skipped layers");
        QVERIFY(store::export_markdown(chat()).contains("Lossy: skipped layers"));
        start();
        window_->wait_for("Lossy: skipped layers");
        window_->click("autoPlacement");
        window_->wait_for("4 of 4");

        // With every layer resident there is none to skip. The engine says so as the reply ends.
        window_->press(Qt::Key_N, Qt::ControlModifier);
        window_->enter("Resident");
        QTRY_VERIFY_WITH_TIMEOUT(!reply().isEmpty(), slow_ms);
        QCOMPARE(chat().messages.at(chat().header.leaf).details.shortcuts,
                 QStringList{"skip_layers"});
        stop_in_engine();
        QVERIFY(!window_->shows("Lossy:"));
    }

    void tokens_a_pass_show_in_the_panel_and_under_the_reply() {
        start_with_model();
        const QString model = app().session()->path();
        // A model is a perfect draft for itself.
        app().session()->reload_with([&](store::ModelSettings& settings) {
            settings.speculation = {.draft_model = model.toStdString(), .nodes = 8};
        });
        QTRY_VERIFY_WITH_TIMEOUT(app().placement()->plan().ram.draft_bytes > 0, slow_ms);
        window_->enter("Hello");
        window_->wait_for("tokensPerPass");
        stop_in_engine();
        QVERIFY(window_->shows(" tokens a pass · "));
    }
};

QTEST_MAIN(DraftingTest)
#include "drafting_test.moc"
