#include "ui/window_driver.h"

#include <QGuiApplication>
#include <QMimeData>
#include <QQuickItem>
#include <QTest>
#include <QTextDocumentFragment>

namespace spillway::testing {
namespace {

constexpr int patience_ms = 20'000;

void collect_visible(QQuickItem* item, QList<QQuickItem*>& items) {
    if (!item->isVisible()) return;
    items.append(item);
    for (QQuickItem* child : item->childItems()) collect_visible(child, items);
}

QList<QQuickItem*> visible_items(QQuickWindow& view) {
    QList<QQuickItem*> items;
    collect_visible(view.contentItem(), items);
    return items;
}

}  // namespace

TemporaryHome::TemporaryHome() {
    qputenv("HOME", folder_.path().toUtf8());
    for (const char* name : {"XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME",
                             "HF_HOME", "HF_HUB_CACHE", "DBUS_SESSION_BUS_ADDRESS"}) {
        qunsetenv(name);
    }
    qputenv("XDG_RUNTIME_DIR", folder_.path().toUtf8());
    qputenv("OLLAMA_MODELS", path(".ollama/models").toUtf8());
}

WindowDriver::WindowDriver(const LoadOptions& launch) : window_(launch) {
    view().resize(1280, 860);  // Whatever the size of the screen.
    view().requestActivate();
    if (!QTest::qWaitForWindowActive(&view(), patience_ms)) throw Error("No window appeared.");
}

QQuickItem* WindowDriver::find(const QString& name) {
    QQuickItem* found = nullptr;
    for (QQuickItem* item : visible_items(view())) {
        if (item->objectName() == name || item->property("text").toString() == name) found = item;
    }
    return found;
}

QString WindowDriver::visible_text() {
    QString all;
    for (const QQuickItem* item : visible_items(view())) {
        const QString text = item->property("text").toString();
        const bool rich = item->property("textFormat").toInt() == Qt::RichText;
        if (text.isEmpty()) continue;
        all += (rich ? QTextDocumentFragment::fromHtml(text).toPlainText() : text) + '\n';
    }
    return all;
}

QQuickItem& WindowDriver::wait_for(const QString& name) {
    QQuickItem* item = nullptr;
    const auto usable = [&] {
        view().grabWindow();  // Lays out whatever has changed.
        item = find(name);
        return item != nullptr && item->isEnabled();
    };
    if (!QTest::qWaitFor(usable, patience_ms)) {
        throw Error(("No \"" + name + "\" among:\n" + visible_text()).toStdString());
    }
    return *item;
}

QPoint WindowDriver::point_on(const QString& name, double across) {
    // A list that is still scrolling or laying itself out would move the item from under a click.
    constexpr int most_looks = 20;
    QPoint point(-1, -1);
    for (int look = 0; look < most_looks; ++look) {
        const QQuickItem& item = wait_for(name);
        const QPoint now = item.mapToScene({item.width() * across, item.height() / 2}).toPoint();
        if (std::exchange(point, now) == now) break;
        QCoreApplication::processEvents();
    }
    return point;
}

void WindowDriver::click(const QString& name, Qt::MouseButton button) {
    QTest::mouseClick(&view(), button, {}, point_on(name));
}

void WindowDriver::press(Qt::Key key, Qt::KeyboardModifiers modifiers) {
    QTest::keyClick(&view(), key, modifiers);
}

void WindowDriver::type(const QString& text) {
    for (const QChar character : text) {
        QTest::sendKeyEvent(QTest::Click, &view(), Qt::Key_unknown, QString(character), {});
    }
}

void WindowDriver::enter(const QString& text) {
    type(text);
    press(Qt::Key_Return);
}

void WindowDriver::choose_file(const QString& path) {
    answer_dialog("fileDialog", "selectedFile", path);
}

void WindowDriver::choose_folder(const QString& path) {
    answer_dialog("folderDialog", "selectedFolder", path);
}

void WindowDriver::answer_dialog(const char* name, const char* property, const QString& path) {
    auto* dialog = view().findChild<QObject*>(name);
    if (!QTest::qWaitFor([&] { return dialog->property("visible").toBool(); }, patience_ms)) {
        throw Error("No dialog is open.");
    }
    QMetaObject::invokeMethod(dialog, "close");
    dialog->setProperty(property, QUrl::fromLocalFile(path));
    QMetaObject::invokeMethod(dialog, "accepted");
    // From Qt 6.8 a dialog is a window, and with no window manager nothing gives the focus back.
    view().requestActivate();
    // A window counts as active while its dialog has the focus.
    if (!QTest::qWaitFor([&] { return QGuiApplication::focusWindow() == &view(); }, patience_ms))
        throw Error("The focus is lost.");
}

void WindowDriver::drop(const QStringList& paths) {
    QList<QUrl> urls;
    for (const QString& path : paths) urls.append(QUrl::fromLocalFile(path));
    QMimeData files;
    files.setUrls(urls);
    const QPoint middle(view().width() / 2, view().height() / 2);
    QDragEnterEvent entering(middle, Qt::CopyAction, &files, Qt::LeftButton, {});
    QCoreApplication::sendEvent(&view(), &entering);
    QDropEvent dropping(middle, Qt::CopyAction, &files, Qt::LeftButton, {});
    QCoreApplication::sendEvent(&view(), &dropping);
}

}  // namespace spillway::testing
