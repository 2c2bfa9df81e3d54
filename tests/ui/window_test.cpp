// Loading, replying and placing, in the real window on the real engine.
#include <QQuickItem>
#include <QTest>

#include "store/files.h"
#include "support/random_model.h"
#include "ui/window_driver.h"

using namespace spillway;
using namespace spillway::testing;

class WindowTest : public QObject {
    Q_OBJECT

    std::optional<TemporaryHome> home_;
    std::optional<WindowDriver> window_;

    desktop::App& app() { return window_->app(); }
    QString reply() {
        const store::Chat& chat = app().conversation()->chat();
        return chat.messages.empty() ? QString() : chat.messages.at(chat.header.leaf).text;
    }

    void start(const LoadOptions& launch = {.device = DeviceChoice::Cpu, .threads = 1}) {
        window_.reset();
        window_.emplace(launch);
    }

    QString write_model(const QString& file, const std::string& name = "Random model") {
        write_random_model(home_->path(file).toStdString(), {.context = 4096, .name = name});
        return home_->path(file);
    }

    void start_with_model() {
        start();
        window_->drop({write_model("a model #1 100%.gguf")});
        window_->wait_for("4 of 4");
    }

    void send_and_stop(const QString& message) {
        window_->enter(message);
        QTRY_VERIFY_WITH_TIMEOUT(!reply().isEmpty(), 20'000);
        window_->press(Qt::Key_Escape);
        QTRY_VERIFY_WITH_TIMEOUT(!app().replier()->active(), 20'000);
    }

private slots:
    void init() {
        QTest::failOnWarning(QRegularExpression(".*"));
        home_.emplace();
    }

    void cleanup() { window_.reset(); }

    void a_dropped_model_replies_while_its_layers_move_and_until_it_is_stopped() {
        start_with_model();
        QVERIFY(window_->shows("Random model"));
        window_->enter("Hello there");
        QTRY_VERIFY_WITH_TIMEOUT(reply().size() > 10, 20'000);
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
        QTRY_VERIFY_WITH_TIMEOUT(reply().size() > length, 20'000);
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
        QCOMPARE(app().conversation()->chat().messages.size(), 4U);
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
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
