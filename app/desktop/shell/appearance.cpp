#include "desktop/shell/appearance.h"

#include <QDBusConnection>
#include <QDBusPendingReply>
#include <QGuiApplication>
#include <QPalette>

namespace spillway::desktop {
namespace {

constexpr const char* portal_service = "org.freedesktop.portal.Desktop";
constexpr const char* portal_path = "/org/freedesktop/portal/desktop";
constexpr const char* portal_settings = "org.freedesktop.portal.Settings";
constexpr const char* appearance_group = "org.freedesktop.appearance";
constexpr const char* scheme_key = "color-scheme";
constexpr uint prefers_dark = 1;
constexpr uint prefers_light = 2;

bool palette_is_dark() {
    return QGuiApplication::palette().window().color().lightnessF() < 0.5;
}

}  // namespace

Appearance::Appearance(Storage& storage) : storage_(storage), system_is_dark_(palette_is_dark()) {
    // Asking for a bus where there is none would start one.
    if (qEnvironmentVariableIsEmpty("DBUS_SESSION_BUS_ADDRESS")) return;
    QDBusConnection bus = QDBusConnection::sessionBus();
    qRegisterMetaType<QDBusVariant>();  // The slot's types are looked up by name.
    bus.connect(portal_service, portal_path, portal_settings, "SettingChanged", this,
                SLOT(on_portal_setting(QString, QString, QDBusVariant)));
    auto read =
        QDBusMessage::createMethodCall(portal_service, portal_path, portal_settings, "Read");
    read << QString(appearance_group) << QString(scheme_key);
    auto* watcher = new QDBusPendingCallWatcher(bus.asyncCall(read), this);
    connect(watcher, &QDBusPendingCallWatcher::finished, this, [this, watcher] {
        // Read wraps its answer in two variants.
        const QDBusPendingReply<QDBusVariant> reply = *watcher;
        if (!reply.isValid()) return;
        on_portal_setting(appearance_group, scheme_key,
                          reply.value().variant().value<QDBusVariant>());
    });
}

bool Appearance::dark() const {
    return theme() == "system" ? system_is_dark_ : theme() == "dark";
}

void Appearance::on_portal_setting(const QString& group, const QString& key,
                                   const QDBusVariant& value) {
    if (group != appearance_group || key != scheme_key) return;
    const uint scheme = value.variant().toUInt();
    system_is_dark_ = scheme == prefers_dark || (scheme != prefers_light && palette_is_dark());
    emit changed();
}

}  // namespace spillway::desktop
