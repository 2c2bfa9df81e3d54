#include "desktop/shell/appearance.h"

#include <QDBusConnection>
#include <QDBusPendingReply>
#include <QGuiApplication>
#include <QPalette>

namespace spillway::desktop {
namespace {

constexpr const char* kPortalService = "org.freedesktop.portal.Desktop";
constexpr const char* kPortalPath = "/org/freedesktop/portal/desktop";
constexpr const char* kPortalSettings = "org.freedesktop.portal.Settings";
constexpr const char* kAppearanceGroup = "org.freedesktop.appearance";
constexpr const char* kSchemeKey = "color-scheme";
constexpr uint kPrefersDark = 1;
constexpr uint kPrefersLight = 2;

bool palette_is_dark() {
    return QGuiApplication::palette().window().color().lightnessF() < 0.5;
}

}  // namespace

Appearance::Appearance(Storage& storage) : storage_(storage), system_is_dark_(palette_is_dark()) {
    // Asking for a bus where there is none would start one.
    if (qEnvironmentVariableIsEmpty("DBUS_SESSION_BUS_ADDRESS")) return;
    QDBusConnection bus = QDBusConnection::sessionBus();
    qRegisterMetaType<QDBusVariant>();  // The slot's types are looked up by name.
    bus.connect(kPortalService, kPortalPath, kPortalSettings, "SettingChanged", this,
                SLOT(on_portal_setting(QString, QString, QDBusVariant)));
    auto read =
        QDBusMessage::createMethodCall(kPortalService, kPortalPath, kPortalSettings, "Read");
    read << QString(kAppearanceGroup) << QString(kSchemeKey);
    auto* watcher = new QDBusPendingCallWatcher(bus.asyncCall(read), this);
    connect(watcher, &QDBusPendingCallWatcher::finished, this, [this, watcher] {
        // Read wraps its answer in two variants.
        const QDBusPendingReply<QDBusVariant> reply = *watcher;
        if (!reply.isValid()) return;
        on_portal_setting(kAppearanceGroup, kSchemeKey,
                          reply.value().variant().value<QDBusVariant>());
    });
}

bool Appearance::dark() const {
    return theme() == "system" ? system_is_dark_ : theme() == "dark";
}

void Appearance::on_portal_setting(const QString& group, const QString& key,
                                   const QDBusVariant& value) {
    if (group != kAppearanceGroup || key != kSchemeKey) return;
    const uint scheme = value.variant().toUInt();
    system_is_dark_ = scheme == kPrefersDark || (scheme != kPrefersLight && palette_is_dark());
    emit changed();
}

}  // namespace spillway::desktop
