#include "desktop/shell/window.h"

#include <QNetworkAccessManager>
#include <QQmlNetworkAccessManagerFactory>

namespace spillway::desktop {
namespace {

/// Rich text fetches the images that it names. None should reach it; if one does, nothing is sent.
class RefusingNetwork : public QNetworkAccessManager {
public:
    using QNetworkAccessManager::QNetworkAccessManager;

protected:
    QNetworkReply* createRequest(Operation operation, const QNetworkRequest& /*request*/,
                                 QIODevice* /*body*/) override {
        return QNetworkAccessManager::createRequest(operation, QNetworkRequest(), nullptr);
    }
};

class RefusingNetworkFactory : public QQmlNetworkAccessManagerFactory {
public:
    QNetworkAccessManager* create(QObject* parent) override { return new RefusingNetwork(parent); }
};

/// In Qt 6.4, a read-only text that has the focus claims every shortcut.
class ShortcutGuard : public QObject {
public:
    using QObject::QObject;

protected:
    bool eventFilter(QObject* window, QEvent* event) override {
        if (event->type() != QEvent::ShortcutOverride) return false;
        const QObject* focus = static_cast<QWindow*>(window)->focusObject();
        if (focus == nullptr || !focus->property("readOnly").toBool()) return false;
        event->ignore();
        return true;
    }
};

}  // namespace

Window::Window(const LoadOptions& launch) : app_(launch) {
    static RefusingNetworkFactory network;
    qml_.setNetworkAccessManagerFactory(&network);
    qml_.addImportPath("qrc:/qt/qml");
    qml_.setInitialProperties({{"app", QVariant::fromValue(&app_)}});
    qml_.load(QUrl("qrc:/qt/qml/Spillway/Main.qml"));
    view_ = qobject_cast<QQuickWindow*>(qml_.rootObjects().value(0));
    if (view_ == nullptr) throw Error("The window cannot be built; is a Qt Quick module missing?");
    view_->installEventFilter(new ShortcutGuard(view_));
}

void Window::on_launch(const QString& model) {
    if (!model.isEmpty()) app_.session()->choose(model);
    view_->requestActivate();
}

}  // namespace spillway::desktop
