#pragma once

#include <QThread>

#include "desktop/common/mailbox.h"

namespace spillway::desktop {

/// Runs work in order, away from the GUI thread. Results and failures come back to the GUI thread.
/// The destructor finishes the work that is left, and drops its results.
class TaskQueue {
public:
    using OnFailure = std::function<void(const QString&)>;

    explicit TaskQueue(OnFailure on_failure);
    ~TaskQueue();

    void run(std::function<void()> work);

    /// Calls `then` with what `work` returns, unless it throws.
    template <typename Work, typename Then>
    void run(Work work, Then then) {
        run([this, work, then] { post([then, result = work()] { then(result); }); });
    }

    /// Calls `call` on the GUI thread. For any thread.
    void post(std::function<void()> call) { results_.post(std::move(call)); }

private:
    OnFailure on_failure_;
    Mailbox results_;
    QThread thread_;
    Mailbox work_;
};

}  // namespace spillway::desktop
