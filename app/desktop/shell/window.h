#pragma once

#include <QQmlApplicationEngine>
#include <QQuickWindow>

#include "desktop/shell/app.h"
#include "desktop/shell/single_instance.h"

namespace spillway::desktop {

/// The view models and the QML that draws them. Needs a QGuiApplication, and the program must be
/// linked with spillway_ui.
class Window {
public:
    /// Throws Error if the QML cannot be loaded.
    explicit Window(const LoadOptions& launch);

    App& app() { return app_; }
    QQuickWindow& view() { return *view_; }

private:
    void on_launch(const QString& model);

    App app_;
    QQmlApplicationEngine qml_;
    QQuickWindow* view_ = nullptr;
    LaunchListener launches_{[this](const QString& model) { on_launch(model); }};
};

}  // namespace spillway::desktop
