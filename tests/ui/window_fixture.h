#pragma once

#include <QQuickItem>
#include <QTest>

#include "desktop/common/folders.h"
#include "store/files.h"
#include "support/random_model.h"
#include "ui/window_driver.h"

namespace spillway::testing {

/// What tests of the window share. A warning, from QML or from Qt, fails the test.
class WindowFixture {
protected:
    static constexpr int slow_ms = 20'000;

    void set_up() {
        // Qt gives this one to the next window, if one closes just as a Timer of its starts.
        QTest::failOnWarning(QRegularExpression("^(?!QUnifiedTimer::stopAnimationDriver)"));
        home_.emplace();
    }

    /// Closes the window first, if one is open.
    void start(LoadOptions launch = {}) {
        launch.device = DeviceChoice::Cpu;
        launch.threads = 1;
        window_.reset();
        window_.emplace(launch);
    }

    void choose(const QString& setting, const QString& option) {
        window_->wait_for(setting + " choice").forceActiveFocus();
        window_->click(setting + " choice");
        window_->click(option);
        QTRY_COMPARE_WITH_TIMEOUT(window_->wait_for(setting + " choice").property("text"), option,
                                  slow_ms);
    }

    /// Unlike Stop, always waits for the reply's figures.
    void stop_in_engine() {
        const QObject listener;
        QObject::connect(&app().link(), &desktop::EngineLink::received, &listener,
                         [&](const Event& happened) {
                             if (const auto* text = std::get_if<event::Text>(&happened))
                                 app().link().engine().cancel(text->job);
                         });
        window_->wait_for("Stopped.");
    }

    /// Each returns the path of a new file in the home folder.
    QString write_file(const QString& name, const QByteArray& content) {
        store::make_private_folder(QFileInfo(home_->path(name)).path());
        store::write_private_file(home_->path(name), content);
        return home_->path(name);
    }
    QString write_model(const QString& file, const std::string& name = "Random model",
                        int ffn = 512) {
        QString path = write_file(file, {});
        write_random_model(path.toStdString(), {.ffn = ffn, .context = 8192, .name = name});
        return path;
    }

    /// For a dbus-daemon at this address that starts no services.
    QString write_bus_rules(const QByteArray& address) {
        return write_file("bus.conf",
                          "<busconfig><listen>" + address +
                              "</listen><policy context='default'><allow send_destination='*'/>"
                              "<allow receive_sender='*'/><allow own='*'/></policy></busconfig>");
    }

    static store::ChatStore open_store() {
        return store::ChatStore(desktop::data_folder() + "/chats.sqlite");
    }

    static void store_chat(const QString& title, const QString& answer,
                           store::Ending ending = store::Ending::Complete) {
        store::Chat stored{.header = {.id = store::new_id(), .title = title}};
        stored.add({.parent = stored.add({.parts = store::text_parts("A question")}).id,
                    .role = store::Role::Assistant,
                    .parts = parse_reply(answer.toStdString()),
                    .ending = ending});
        open_store().save_whole({stored});
    }

    void start_with_model() {
        start();
        // Large enough that a reply takes many seconds to fill the context.
        window_->drop({write_model("a model #1 100%.gguf", "Random model", 4096)});
        window_->wait_for("4 of 4");
    }

    desktop::App& app() { return window_->app(); }
    const store::Chat& chat() { return app().conversation()->chat(); }
    QString reply() {
        if (chat().messages.empty()) return {};
        const store::ChatMessage& last = chat().messages.at(chat().header.leaf);
        return last.reasoning() + last.text();
    }

    /// A random model writes until it is stopped.
    void stop_after(qsizetype characters = 0) {
        QVERIFY(app().replier()->active());
        QTRY_VERIFY_WITH_TIMEOUT(reply().size() > characters, slow_ms);
        window_->press(Qt::Key_Escape);
        QTRY_VERIFY_WITH_TIMEOUT(!app().replier()->active(), slow_ms);
    }
    void send_and_stop(const QString& message) {
        window_->enter(message);
        stop_after();
    }

    std::optional<TemporaryHome> home_;
    std::optional<WindowDriver> window_;
};

}  // namespace spillway::testing
