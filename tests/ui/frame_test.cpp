// The window on its desktop: its size, its theme, and a second launch.
#include <QDBusConnection>
#include <QDBusMessage>
#include <QProcess>
#include <QScopeGuard>

#include "ui/window_fixture.h"

using namespace spillway;
using namespace spillway::testing;

class FrameTest : public QObject, WindowFixture {
    Q_OBJECT

private slots:
    void init() { set_up(); }
    void cleanup() { window_.reset(); }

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

    void the_theme_follows_the_desktop_while_the_window_is_open() {
        const QString address = "unix:path=" + home_->path("bus");
        QProcess daemon;
        daemon.start("dbus-daemon",
                     {"--config-file", write_bus_rules(address.toUtf8()), "--print-address"});
        if (!daemon.waitForReadyRead()) QSKIP("dbus-daemon is not installed.");
        const auto end_daemon = qScopeGuard([&] {
            daemon.kill();
            daemon.waitForFinished();
        });
        QDBusConnection portal = QDBusConnection::connectToBus(address, "portal");
        QVERIFY(portal.registerService("org.freedesktop.portal.Desktop"));
        qputenv("DBUS_SESSION_BUS_ADDRESS", address.toUtf8());
        start();
        const auto is_dark_after = [&](uint scheme) {
            portal.send(QDBusMessage::createSignal("/org/freedesktop/portal/desktop",
                                                   "org.freedesktop.portal.Settings",
                                                   "SettingChanged")
                        << "org.freedesktop.appearance"
                        << "color-scheme" << QVariant::fromValue(QDBusVariant(scheme)));
            return window_->view().color().lightnessF() < 0.2;
        };
        QTRY_VERIFY(is_dark_after(1));
        QTRY_VERIFY(!is_dark_after(0));
    }

    void the_chosen_theme_is_kept() {
        start();
        QVERIFY(window_->view().color().lightnessF() > 0.9);
        window_->click("Use the dark theme");
        start();
        QVERIFY(window_->view().color().lightnessF() < 0.2);
    }
};

QTEST_MAIN(FrameTest)
#include "frame_test.moc"
