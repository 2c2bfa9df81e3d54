#include "desktop/common/task_queue.h"

namespace spillway::desktop {

TaskQueue::TaskQueue(OnFailure on_failure) : on_failure_(std::move(on_failure)) {
    work_.moveToThread(&thread_);
    thread_.start();
}

TaskQueue::~TaskQueue() {
    work_.post([this] { thread_.quit(); });
    thread_.wait();
}

void TaskQueue::run(std::function<void()> work) {
    work_.post([this, work = std::move(work)] {
        try {
            work();
        } catch (const std::exception& error) {
            post([this, message = QString::fromUtf8(error.what())] { on_failure_(message); });
        }
    });
}

}  // namespace spillway::desktop
