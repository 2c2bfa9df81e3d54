#pragma once

#include <QLocalServer>
#include <functional>

namespace spillway::desktop {

/// Gives `model`, which may be empty, to the window that already uses this data folder. False if
/// there is none.
bool hand_to_running_window(const QString& model);

/// Takes what later launches hand over, so that only one window writes to the user's files.
class LaunchListener {
public:
    explicit LaunchListener(const std::function<void(const QString& model)>& on_launch);

private:
    QLocalServer server_;
};

}  // namespace spillway::desktop
