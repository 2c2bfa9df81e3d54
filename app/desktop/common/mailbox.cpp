#include "desktop/common/mailbox.h"

#include <QCoreApplication>

namespace spillway::desktop {

void Mailbox::post(std::function<void()> call) {
    const std::scoped_lock lock(mutex_);
    calls_.push_back(std::move(call));
    QCoreApplication::postEvent(this, new QEvent(QEvent::User));
}

void Mailbox::customEvent(QEvent* /*event*/) {
    std::unique_lock lock(mutex_);
    const std::function<void()> call = std::move(calls_.front());
    calls_.pop_front();
    lock.unlock();
    call();
}

}  // namespace spillway::desktop
