#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace spillway {

/// Shares tasks between the caller and some workers. These spin through the short gaps within a
/// pass, and sleep through longer ones.
class ThreadPool {
public:
    /// `thread` is below `threads()`, and no two running tasks have the same.
    using Task = std::function<void(int index, int thread)>;

    /// The caller counts as one of the threads.
    ThreadPool(int threads, std::chrono::microseconds spin_time);
    ~ThreadPool();
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;

    [[nodiscard]] int threads() const { return static_cast<int>(workers_.size()) + 1; }

    /// Runs `task` for each index below `count`, and then throws what any of them threw. It never
    /// waits for a worker that has not taken a task. One caller at a time.
    void run(int count, const Task& task);
    /// Once it is stopped, `run` starts no more tasks and throws Interrupted. Not during a `run`.
    void stop_on(const std::stop_token& stop) { interruption_ = stop; }

private:
    void serve(int thread);
    void take_tasks(int thread);
    void stop();
    template <class Condition>
    void await(std::condition_variable& signal, Condition condition);

    std::chrono::microseconds spin_time_;
    std::stop_token interruption_;
    // These two change only while no task is unfinished.
    const Task* task_ = nullptr;
    int count_ = 0;
    alignas(64) std::atomic<int> unclaimed_ = 0;  ///< Falls below zero as threads find none.
    std::atomic<bool> is_closed_ = false;
    alignas(64) std::atomic<int> unfinished_ = 0;

    alignas(64) std::mutex mutex_;
    std::condition_variable work_posted_;
    std::condition_variable work_done_;
    std::exception_ptr failure_;
    std::vector<std::thread> workers_;
};

}  // namespace spillway
