#include "desktop/common/task_queue.h"

#include <latch>

namespace spillway::desktop {

TaskQueue::TaskQueue(OnFailure on_failure) : on_failure_(std::move(on_failure)) {
    work_.moveToThread(&thread_);
    thread_.start();
}

TaskQueue::~TaskQueue() {
    std::latch drained(1);  // ThreadSanitizer cannot see that QThread::wait orders anything.
    work_.post([&] {
        thread_.quit();
        drained.count_down();
    });
    drained.wait();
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
