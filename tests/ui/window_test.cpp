// Getting, loading and placing models, in the real window on the real engine.
#include "app/desktop/loopback_hub.h"
#include "ui/window_fixture.h"

using namespace spillway;
using namespace spillway::testing;

class WindowTest : public QObject, WindowFixture {
    Q_OBJECT

private slots:
    void init() { set_up(); }
    void cleanup() { window_.reset(); }

    void a_dropped_model_replies_while_its_layers_move_and_until_it_is_stopped() {
        start_with_model();
        QVERIFY(window_->shows("Random model"));
        window_->enter("Hello there");
        QTRY_VERIFY_WITH_TIMEOUT(reply().size() > 10, kSlowMs);
        QTRY_VERIFY(window_->shows(reply().simplified().left(5)));

        const QPoint quarter = window_->point_on("layerSlider", 0.25);
        QTest::mousePress(&window_->view(), Qt::LeftButton, {},
                          window_->point_on("layerSlider", 0.98));
        QTest::mouseMove(&window_->view(), quarter + QPoint(20, 0));
        QTest::mouseMove(&window_->view(), quarter);
        QVERIFY(window_->shows("Disk 3"));
        QCOMPARE(app().placement()->plan().resident_layers, 4);
        QTest::mouseRelease(&window_->view(), Qt::LeftButton, {}, quarter);
        QTRY_COMPARE(app().placement()->plan().resident_layers, 1);

        const qsizetype length = reply().size();
        QTRY_VERIFY_WITH_TIMEOUT(reply().size() > length, kSlowMs);
        QTRY_VERIFY(app().monitor()->disk()->recent() > 0);
        QTRY_VERIFY(app().monitor()->speed()->recent() > 0);
        window_->click("Stop");
        window_->wait_for("Stopped.");
        QVERIFY(window_->shows("to first token"));

        window_->click("Auto");
        QTRY_COMPARE(app().placement()->plan().resident_layers, 4);
    }

    void a_bad_file_is_named_and_leaves_the_model_and_the_chat() {
        start_with_model();
        send_and_stop("First question");
        const QString first_reply = reply();
        store::write_private_file(home_->path("page.gguf"), "<!DOCTYPE html><html>Sign in</html>");
        window_->drop({home_->path("page.gguf")});
        QVERIFY(window_->wait_for("problem").property("text").toString().contains("web page"));
        QCOMPARE(app().session()->name(), "Random model");
        QCOMPARE(reply(), first_reply);
        send_and_stop("Second question");
        QCOMPARE(chat().messages.size(), 4U);
    }

    void the_chat_the_draft_and_the_model_are_there_after_a_restart() {
        start_with_model();
        send_and_stop("Remember this");
        const QString first_reply = reply();
        window_->type("half a thought");
        start();
        window_->wait_for("half a thought");
        window_->wait_for("4 of 4");
        QVERIFY(window_->shows("Remember this"));
        QCOMPARE(reply(), first_reply);
    }

    void a_model_can_be_picked_in_the_file_dialog() {
        start();
        window_->click("Open a file");
        window_->choose_file(write_model("m.gguf"));
        window_->wait_for("4 of 4");
    }

    void without_a_gpu_the_panel_shows_ram_and_disk_and_says_why() {
        start_with_model();
        QVERIFY(!window_->wait_for("whyCpu").property("text").toString().isEmpty());
        QVERIFY(window_->shows("The CPU sets the pace"));
        QVERIFY(window_->shows("RAM") && window_->shows("Disk") && !window_->shows("VRAM"));
    }

    void more_layers_than_fit_are_refused_with_the_reason() {
        LoadOptions launch{.model = write_model("m.gguf").toStdString(),
                           .device = DeviceChoice::Cpu,
                           .resident_layers = 2,
                           .vram_budget_bytes = 1ULL << 30,
                           .threads = 1};
        launch.vram_budget_bytes = forecast(launch).plan.vram.total_bytes();
        launch.resident_layers = 0;
        start(launch);
        window_->wait_for("Most 2");
        QTest::mouseClick(&window_->view(), Qt::LeftButton, {},
                          window_->point_on("layerSlider", 0.75));
        QVERIFY(window_->wait_for("refusal").property("text").toString().contains("VRAM"));
        QVERIFY(window_->shows("0 of 4"));
        QCOMPARE(window_->wait_for("layerSlider").property("value").toInt(), 0);
    }

    void a_model_keeps_its_context_its_kv_type_and_its_placement() {
        start_with_model();
        window_->click("4,096 tokens");
        window_->click("1,024 tokens");
        QTRY_COMPARE(app().session()->context_tokens(), 1024);
        const uint64_t f16_bytes = app().placement()->plan().ram.kv_bytes;
        window_->click("F16");
        window_->click("Q8_0, half the size");
        QTRY_COMPARE(app().placement()->plan().ram.kv_bytes, f16_bytes * 34 / 64);
        window_->wait_for("layerSlider").forceActiveFocus();
        window_->press(Qt::Key_Left);
        window_->wait_for("3 of 4");
        start();
        window_->wait_for("3 of 4");
        QCOMPARE(app().placement()->plan().ram.kv_bytes, f16_bytes * 34 / 64);
    }

    void a_context_that_does_not_fit_is_refused_and_the_settings_stay() {
        LoadOptions launch{.model = write_model("m.gguf").toStdString(),
                           .device = DeviceChoice::Cpu,
                           .vram_budget_bytes = 1ULL << 30,
                           .context_tokens = 1024,
                           .threads = 1};
        launch.vram_budget_bytes = forecast(launch).plan.vram.total_bytes();
        start(launch);
        window_->click("1,024 tokens");
        window_->click("8,192 tokens");
        QVERIFY(window_->wait_for("problem").property("text").toString().contains("VRAM"));
        window_->wait_for("1,024 tokens");
        QCOMPARE(app().session()->options_for(app().session()->path()).context_tokens, 0);
    }

    void a_warning_about_the_model_is_not_shown_as_a_problem() {
        const QString path = write_model("m.gguf");
        write_file("m.gguf", store::read_file(path, 1 << 30).replace("endfor", "endfur"));
        start({.model = path.toStdString()});
        QVERIFY(window_->wait_for("warning").property("text").toString().contains("template"));
        QVERIFY(!window_->find("problem"));
    }

    void a_cancelled_load_is_not_tried_again_at_the_next_start() {
        start();
        desktop::ModelSession* session = app().session();
        const auto cancelling = connect(session, &desktop::ModelSession::changed, session,
                                        &desktop::ModelSession::cancel);
        bool began = false;
        connect(session, &desktop::ModelSession::changed, [&] { began = true; });
        window_->drop({write_model("m.gguf")});
        QTRY_VERIFY(began && !session->loading());
        disconnect(cancelling);
        QVERIFY(!session->ready());
        window_.reset();
        QCOMPARE(store::load_preferences(home_->path(".config/spillway/settings.json"))
                     .values.last_model,
                 "");
    }

    void the_library_finds_the_models_of_other_programs_and_of_a_dropped_folder() {
        write_model(".lmstudio/models/maker/model/a.GGUF", "From LM Studio");
        write_model(".ollama/models/blobs/sha256-0123", "From <b>Ollama</b>");
        write_file(".ollama/models/blobs/sha256-4567", "A licence");
        QFile::link(write_model(".cache/huggingface/hub/blobs/89ab", "From the cache"),
                    home_->path(".cache/huggingface/hub/b.gguf"));
        write_model("mine/c.gguf", "Mine");
        write_model("mine/deeper/d.gguf", "Mine too");
        start();
        window_->wait_for("Your models (3)");
        window_->drop({home_->path("mine")});
        window_->click("Your models (5)");
        window_->wait_for("Fits in RAM");
        window_->click("From <b>Ollama</b>");
        window_->wait_for("4 of 4");
        QCOMPARE(app().session()->name(), "From <b>Ollama</b>");

        window_->press(Qt::Key_L, Qt::ControlModifier);
        window_->click("Unload");
        window_->wait_for("Choose a model");
    }

    void the_starter_is_one_click_away_and_nothing_is_fetched_before() {
        LoopbackHub hub;
        hub.files = {{"starter.gguf", store::read_file(write_model("served"), 1 << 30)}};
        start();
        window_->press(Qt::Key_L, Qt::ControlModifier);
        window_->click("link");
        window_->enter("not a link");
        window_->wait_for("That is not a link to a model on huggingface.co.");
        QCOMPARE(hub.requests, 0);
        window_->click("starter");
        window_->wait_for("4 of 4");
        QVERIFY(app().session()->path().startsWith(home_->path(".local/share/spillway/models/")));
        send_and_stop("Hello");
    }

    void a_second_launch_hands_its_model_to_the_open_window() {
        QVERIFY(!desktop::hand_to_running_window({}));
        start();
        QVERIFY(desktop::hand_to_running_window(write_model("m.gguf")));
        window_->wait_for("4 of 4");
    }

    void a_small_window_shows_one_side_panel_at_a_time() {
        start();
        window_->view().resize(800, 600);
        QTRY_VERIFY(window_->find("search") && !window_->find("Performance"));
        window_->press(Qt::Key_P, Qt::ControlModifier);
        QVERIFY(!window_->find("search") && window_->find("Performance"));
    }

    void the_chosen_theme_is_kept() {
        start();
        QVERIFY(window_->view().color().lightnessF() > 0.9);
        window_->click("Use the dark theme");
        start();
        QVERIFY(window_->view().color().lightnessF() < 0.2);
    }
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
