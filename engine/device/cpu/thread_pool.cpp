#include "device/cpu/thread_pool.h"

#include <string>
#include <system_error>
#include <utility>

#include "device/control.h"
#include "spillway/error.h"

namespace spillway {

ThreadPool::ThreadPool(int threads, std::chrono::microseconds spin_time) : spin_time_(spin_time) {
    try {
        for (int thread = 1; thread < threads; ++thread) {
            workers_.emplace_back([this, thread] { serve(thread); });
        }
    } catch (const std::system_error& refusal) {
        stop();
        throw Error("Could not start " + std::to_string(threads) + " threads (" + refusal.what() +
                    "). Ask for fewer.");
    }
}

ThreadPool::~ThreadPool() {
    stop();
}

void ThreadPool::stop() {
    {
        const std::lock_guard lock(mutex_);
        is_closed_ = true;
    }
    work_posted_.notify_all();
    for (std::thread& worker : workers_) worker.join();
}

template <class Condition>
void ThreadPool::await(std::condition_variable& signal, Condition condition) {
    const auto deadline = std::chrono::steady_clock::now() + spin_time_;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) {
            std::unique_lock lock(mutex_);
            signal.wait(lock, condition);
            return;
        }
        __builtin_ia32_pause();
    }
}

void ThreadPool::run(int count, const Task& task) {
    if (count <= 1 || workers_.empty()) {
        for (int index = 0; index < count; ++index) {
            if (interruption_.stop_requested()) throw Interrupted();
            task(index, 0);
        }
        return;
    }
    {
        const std::lock_guard lock(mutex_);
        task_ = &task;
        count_ = count;
        unfinished_ = count;
        unclaimed_ = count;
    }
    work_posted_.notify_all();
    take_tasks(0);
    await(work_done_, [this] { return unfinished_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (interruption_.stop_requested()) throw Interrupted();
}

void ThreadPool::serve(int thread) {
    while (!is_closed_) {
        take_tasks(thread);
        await(work_posted_, [this] { return unclaimed_ > 0 || is_closed_; });
    }
}

void ThreadPool::take_tasks(int thread) {
    int done = 0;
    for (int left = unclaimed_--; left > 0; left = left > 1 ? unclaimed_-- : 0, ++done) {
        try {
            if (!interruption_.stop_requested()) (*task_)(count_ - left, thread);
        } catch (...) {
            const std::lock_guard lock(mutex_);
            failure_ = std::current_exception();
        }
    }
    if (done > 0 && (unfinished_ -= done) == 0 && thread != 0) {
        const std::lock_guard lock(mutex_);
        work_done_.notify_one();
    }
}

}  // namespace spillway
