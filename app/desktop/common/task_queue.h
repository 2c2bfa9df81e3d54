#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>

namespace spillway::desktop {

/// Runs work in order, away from the GUI thread. Results and failures come back to the GUI thread.
/// The destructor finishes the work that is left, and drops its results.
class TaskQueue {
public:
    using OnFailure = std::function<void(const QString&)>;

    explicit TaskQueue(OnFailure on_failure) : on_failure_(std::move(on_failure)) {
        pool_.setMaxThreadCount(1);
    }

    void run(std::function<void()> work) {
        pool_.start([this, work = std::move(work)] {
            try {
                work();
            } catch (const std::exception& error) {
                post([this, message = QString::fromUtf8(error.what())] { on_failure_(message); });
            }
        });
    }

    /// Calls `then` with what `work` returns, unless it throws.
    template <typename Work, typename Then>
    void run(Work work, Then then) {
        run([this, work, then] { post([then, result = work()] { then(result); }); });
    }

    /// Calls `call` on the GUI thread. For any thread.
    void post(std::function<void()> call) {
        QMetaObject::invokeMethod(&gui_context_, std::move(call), Qt::QueuedConnection);
    }

private:
    OnFailure on_failure_;
    QObject gui_context_;
    QThreadPool pool_;
};

}  // namespace spillway::desktop
