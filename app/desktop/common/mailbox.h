#pragma once

#include <QObject>
#include <deque>
#include <functional>
#include <mutex>

namespace spillway::desktop {

/// Makes calls, in order, on the thread that it lives in. They cross under a standard mutex, which
/// ThreadSanitizer can see, as it cannot see Qt's.
class Mailbox : public QObject {
public:
    /// For any thread.
    void post(std::function<void()> call);

protected:
    void customEvent(QEvent* event) override;

private:
    std::mutex mutex_;
    std::deque<std::function<void()>> calls_;
};

}  // namespace spillway::desktop
