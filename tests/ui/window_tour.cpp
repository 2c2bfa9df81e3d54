// Opens the real window in an empty home folder, chats, and saves a screenshot.
#include <QGuiApplication>
#include <QQuickItem>
#include <QTest>
#include <cstdio>

#include "desktop/shell/command_line.h"
#include "ui/window_driver.h"

namespace {

using spillway::testing::WindowDriver;

/// Runs the event loop until `done`. Throws if the window reports a problem that stops the tour.
void run_until(WindowDriver& window, const std::function<bool()>& done) {
    spillway::desktop::App& app = window.app();
    while (!done()) {
        const bool has_model = app.session()->ready() || app.session()->loading();
        const QString problem = app.notices()->problem();
        if (!has_model && !problem.isEmpty()) throw spillway::Error(problem.toStdString());
        QTest::qWait(50);
    }
}

void tour(const QCommandLineParser& options, const spillway::LoadOptions& launch) {
    const spillway::testing::TemporaryHome home;
    WindowDriver window(launch);
    spillway::desktop::App& app = window.app();
    app.appearance()->set_theme(options.value("theme"));
    window.view().resize(options.value("width").toInt(), options.value("height").toInt());
    if (!launch.model.empty()) run_until(window, [&] { return app.session()->ready(); });
    for (const QString& message : options.values("message")) {
        run_until(window, [&] { return !app.replier()->active(); });
        window.enter(message);
    }
    QTest::qWait(qRound(options.value("wait").toDouble() * 1000));
    for (const QString& name : options.values("click")) {
        window.wait_for(name).forceActiveFocus();  // Scrolls it into sight.
        window.click(name);
        QTest::qWait(500);
    }
    if (!window.view().grabWindow().save(options.value("output"))) {
        throw spillway::Error("Cannot write " + options.value("output").toStdString());
    }
    std::fputs(qUtf8Printable(window.visible_text()), stdout);
}

}  // namespace

int main(int argc, char** argv) {
    QCommandLineParser options;
    options.setApplicationDescription(
        "Opens the window, loads MODEL, sends messages, waits, saves a screenshot and prints the\n"
        "text in sight. With no display, set QT_QPA_PLATFORM=offscreen QT_QUICK_BACKEND=software.");
    options.addOptions({
        {"message", "Sent once the model has loaded. Repeat it for more turns.", "TEXT"},
        {"wait", "Seconds from the last message to the screenshot (10).", "SECONDS", "10"},
        {"click", "The text of something to click after the wait. May be repeated.", "TEXT"},
        {{"o", "output"}, "Where to save the screenshot (window.png).", "FILE", "window.png"},
        {"theme", "light or dark (light).", "NAME", "light"},
        {"width", "Of the window (1280).", "PIXELS", "1280"},
        {"height", "Of the window (860).", "PIXELS", "860"},
    });
    const auto launch = spillway::desktop::read_command_line(options, argc, argv);
    const QGuiApplication application(argc, argv);
    try {
        tour(options, launch);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "window_tour: %s\n", error.what());
        return 1;
    }
}
