#include "desktop/common/notices.h"

namespace spillway::desktop {

Notices::Notices() {
    toast_timer_.setSingleShot(true);
    toast_timer_.callOnTimeout([this] {
        toast_.clear();
        undo_ = nullptr;
        emit changed();
    });
}

void Notices::report(const QString& problem) {
    constexpr qsizetype most_shown = 4;
    if (problem.isEmpty() || problems_.contains(problem)) return;
    if (problems_.size() == most_shown) problems_.removeFirst();
    problems_.append(problem);
    emit changed();
}

void Notices::warn(const QString& warning) {
    warning_ = warning;
    emit changed();
}

void Notices::tell(const QString& toast, std::function<void()> undo) {
    toast_ = toast;
    undo_ = std::move(undo);
    toast_timer_.start(std::chrono::seconds(undo_ ? 12 : 4));
    emit changed();
}

std::function<void(const QString&)> Notices::reporter() {
    return [this](const QString& problem) { report(problem); };
}

void Notices::dismiss() {
    problems_.clear();
    emit changed();
}

void Notices::undo() {
    const std::function<void()> action = std::exchange(undo_, nullptr);
    tell({});
    if (action) action();
}

}  // namespace spillway::desktop
