// Getting, loading and placing models, in the real window on the real engine.
#include "support/sample_architectures.h"
#include "ui/window_fixture.h"

using namespace spillway;
using namespace spillway::testing;

/// The linker sends the window's calls of spillway::list_cards here.
std::vector<CardInfo> two_cards() asm("__wrap__ZN8spillway10list_cardsEv");
std::vector<CardInfo> two_cards() {
    return {{0, "NVIDIA GeForce RTX 3090", 24ULL << 30},
            {1, "NVIDIA GeForce RTX 3060", 12ULL << 30}};
}

class WindowTest : public QObject, WindowFixture {
    Q_OBJECT

private slots:
    void init() { set_up(); }
    void cleanup() { window_.reset(); }

    void a_dropped_model_replies_while_its_layers_move_and_until_it_is_stopped() {
        start_with_model();
        QVERIFY(window_->shows("Random model"));
        window_->enter("Hello there");
        QTRY_VERIFY_WITH_TIMEOUT(reply().size() > 10, slow_ms);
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
        QTRY_VERIFY_WITH_TIMEOUT(reply().size() > length, slow_ms);
        QTRY_VERIFY(app().monitor()->disk()->recent() > 0);
        QTRY_VERIFY(app().monitor()->speed()->recent() > 0);
        window_->click("Stop");
        window_->wait_for("Stopped.");
        QVERIFY(window_->shows("to first token"));

        window_->click("autoPlacement");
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
        window_->type(", and more");
        QCOMPARE(app().conversation()->draft(), "half a thought, and more");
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

    void the_speed_gauge_tells_reading_from_idling() {
        start();
        const auto shown_after = [&](const Event& happened) {
            emit app().link().received(happened);
            emit app().link().received(Telemetry());
            return app().monitor()->speed()->property("reading").toString();
        };
        QCOMPARE(shown_after(event::PromptProgress{7, 1, 9}), "Reading");
        QCOMPARE(shown_after(event::Finished{6}), "Reading");
        QCOMPARE(shown_after(event::Finished{7}), "Idle");
    }

    void a_model_keeps_its_context_its_kv_type_and_its_placement() {
        start_with_model();
        window_->enter("Hello");
        window_->click("Automatic");
        window_->click("1,024 tokens");
        window_->wait_for("Stopped, because the model or its settings changed.");
        QTRY_COMPARE(app().session()->context_tokens(), 1024);
        const uint64_t f16_bytes = app().placement()->plan().ram.kv_bytes;
        window_->click("Full (F16)");
        window_->click("Half size (Q8_0)");
        QTRY_COMPARE(app().placement()->plan().ram.kv_bytes, f16_bytes * 34 / 64);
        window_->wait_for("layerSlider").forceActiveFocus();
        window_->press(Qt::Key_Left);
        window_->wait_for("3 of 4");
        start();
        window_->wait_for("3 of 4");
        QCOMPARE(app().placement()->plan().ram.kv_bytes, f16_bytes * 34 / 64);
    }

    void a_remembered_card_that_is_gone_is_shown_and_another_can_be_chosen() {
        const QString model = write_model("m.gguf");
        const QString settings = desktop::config_folder() + "/settings.json";
        store::save_preferences(settings, {.last_model = model, .models = {{model, {.card = 99}}}});
        window_.emplace(LoadOptions{.threads = 1});
        window_->click("99: not found");
        window_->click("1: RTX 3060, 12.0 GiB");
        QTRY_COMPARE(app().session()->options().card, 1);
        QTRY_COMPARE(store::load_preferences(settings).values.models[model].card, 1);
    }

    void a_context_that_does_not_fit_is_refused_and_the_settings_stay() {
        LoadOptions launch{.model = write_model("m.gguf").toStdString(),
                           .device = DeviceChoice::Cpu,
                           .resident_layers = 4,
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

    void for_experts_the_slider_sets_the_cache_and_the_panel_shows_its_use() {
        const std::string path = write_file("m.gguf", {}).toStdString();
        write_random_model(path, {.context = 8192, .architecture = "qwen3moe", .experts = 8});
        start({.model = path, .resident_layers = 1});
        window_->wait_for("Expert cache");
        window_->wait_for("1 of 4 layers");
        QVERIFY(window_->wait_for("diskPath")
                    .property("text")
                    .toString()
                    .contains(QRegularExpression("io_uring|pread")));
        window_->enter("Hello");
        window_->wait_for("Experts found in the cache");
        stop_after();
        const auto* cells =
            static_cast<desktop::RowModel<desktop::LayerRow>*>(app().placement()->layers());
        const auto cached_layers = [&] {
            double sum = 0;
            for (const desktop::LayerRow& cell : cells->rows()) sum += cell.cached;
            return sum;
        };
        QTRY_COMPARE(cached_layers(), 1.0);
        app().placement()->preview(3);
        QCOMPARE(cached_layers(), 3.0);
    }

    void the_prediction_follows_what_the_last_reply_taught() {
        start({.model = write_model("m.gguf", "Random model", 4096).toStdString(),
               .speculation = {DraftChoice::Off}});
        window_->wait_for("4 of 4");
        const auto engines = [&] {
            return app().link().engine().preview(4).value().predicted_tokens_per_s;
        };
        const double first = engines();
        window_->enter("Hello");
        stop_after(200);
        QTRY_VERIFY(engines() != first);
        QTRY_COMPARE(app().placement()->plan().predicted_tokens_per_s, engines());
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

    void the_library_says_why_a_file_cannot_run_and_leaves_out_companions() {
        const auto write_as = [&](const QString& name, const char* architecture) {
            gguf::Writer model = testing::random_model();
            model.set("general.architecture", architecture);
            model.write(write_file(".lmstudio/models/" + name, {}).toStdString());
        };
        write_as("novel.gguf", "unheard-of");
        write_as("projector.gguf", "clip");
        start();
        window_->click("Your models (1)");
        window_->wait_for("Cannot run");
        QVERIFY(window_->shows("novel.gguf") && window_->shows("unheard-of"));
    }
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
