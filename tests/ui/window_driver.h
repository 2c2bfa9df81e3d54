#pragma once

#include <QTemporaryDir>

#include "desktop/shell/window.h"

namespace spillway::testing {

/// While it lives, the home and XDG folders are new and empty.
class TemporaryHome {
public:
    TemporaryHome();
    [[nodiscard]] QString path(const QString& name) const { return folder_.filePath(name); }

private:
    QTemporaryDir folder_;
};

/// The real window on the real engine, worked through mouse, key and drop events.
class WindowDriver {
public:
    explicit WindowDriver(const LoadOptions& launch = {});

    desktop::App& app() { return window_.app(); }
    QQuickWindow& view() { return window_.view(); }

    /// The last visible item with this object name or this text; null if there is none.
    QQuickItem* find(const QString& name);
    /// All the text in sight, one item a line.
    QString visible_text();
    bool shows(const QString& text) { return visible_text().contains(text); }

    /// Waits for the item to appear and be enabled. Throws Error if it does not.
    QQuickItem& wait_for(const QString& name);
    /// A point on the item, `across` of the way from its left edge.
    QPoint point_on(const QString& name, double across = 0.5);
    void click(const QString& name, Qt::MouseButton button = Qt::LeftButton);
    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
    void type(const QString& text);
    /// Types, and presses Enter.
    void enter(const QString& text);
    void drop(const QStringList& paths);
    /// Answers the file dialog, which must be open.
    void choose_file(const QString& path);
    void choose_folder(const QString& path);

private:
    void answer_dialog(const char* name, const char* property, const QString& path);

    desktop::Window window_;
};

}  // namespace spillway::testing
