#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <stop_token>

#include "spillway/engine.h"

namespace spillway {

struct UnloadCommand {};
struct PlaceCommand {
    std::optional<int> resident_layers;
};
using Command = std::variant<LoadOptions, UnloadCommand, Request, PlaceCommand>;

struct Job {
    JobId id = 0;
    Command command;
    std::stop_token stop;
};

/// The commands that wait for the engine thread. Any thread may call.
class JobQueue {
public:
    JobId push(Command command) {
        const std::scoped_lock lock(mutex_);
        const JobId id = ++last_id_;
        waiting_.push_back({id, std::move(command), unfinished_[id].get_token()});
        changed_.notify_one();
        return id;
    }

    /// Blocks for the next job. Nothing once the queue is closed.
    std::optional<Job> pop() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return closed_ || !waiting_.empty(); });
        return closed_ ? std::nullopt : take(waiting_.begin());
    }

    /// A change of placement for the present model, ahead of any replies that wait.
    std::optional<Job> pop_placement() {
        const std::scoped_lock lock(mutex_);
        const auto job = std::find_if(waiting_.begin(), waiting_.end(), [](const Job& waiting) {
            return !std::holds_alternative<Request>(waiting.command);
        });
        const bool found =
            job != waiting_.end() && std::holds_alternative<PlaceCommand>(job->command);
        return found ? take(job) : std::nullopt;
    }

    /// Makes a job that was taken the next one.
    void put_back(Job job) {
        const std::scoped_lock lock(mutex_);
        waiting_.push_front(std::move(job));
    }

    void finish(JobId id) {
        const std::scoped_lock lock(mutex_);
        unfinished_.erase(id);
    }

    void cancel(JobId id) {
        const std::scoped_lock lock(mutex_);
        if (const auto job = unfinished_.find(id); job != unfinished_.end())
            job->second.request_stop();
    }

    /// Cancels the jobs that run, and drops those that wait.
    void close() {
        const std::scoped_lock lock(mutex_);
        closed_ = true;
        for (auto& [id, source] : unfinished_) source.request_stop();
        changed_.notify_one();
    }

private:
    std::optional<Job> take(const std::deque<Job>::iterator& position) {
        Job job = std::move(*position);
        waiting_.erase(position);
        return job;
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Job> waiting_;
    std::map<JobId, std::stop_source> unfinished_;
    JobId last_id_ = 0;
    bool closed_ = false;
};

}  // namespace spillway
