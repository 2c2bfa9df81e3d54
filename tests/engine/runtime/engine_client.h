#pragma once

#include <condition_variable>
#include <mutex>

#include "spillway/engine.h"

namespace spillway::testing {

/// An engine, with a record of its events that a test can wait on.
class EngineClient {
public:
    struct Reply {
        std::string text;
        ReplyStats stats;
    };

    Engine* operator->() { return &engine_; }

    /// Called on the engine's threads before an event is recorded. Set it while the engine is idle.
    void observe(std::function<void(const Event&)> observer) {
        const std::scoped_lock lock(mutex_);
        observer_ = std::move(observer);
    }

    /// The event that ends a job. Throws Error if the job fails instead.
    template <class End>
    End await(JobId job) {
        std::unique_lock lock(mutex_);
        for (size_t next = 0;; ++next) {
            if (!arrived_.wait_for(lock, std::chrono::minutes(4),
                                   [&] { return next < events_.size(); })) {
                throw std::logic_error("The engine never ended the job.");
            }
            if (const auto* end = std::get_if<End>(&events_[next]); end && end->job == job)
                return *end;
            if (const auto* failed = std::get_if<event::Failed>(&events_[next]);
                failed && failed->job == job)
                throw Error(failed->message);
        }
    }

    template <class Kind>
    std::vector<Kind> all() {
        const std::scoped_lock lock(mutex_);
        std::vector<Kind> found;
        for (const Event& event : events_) {
            if (const auto* match = std::get_if<Kind>(&event)) found.push_back(*match);
        }
        return found;
    }

    event::Loaded load(const LoadOptions& options) {
        return await<event::Loaded>(engine_.load(options));
    }

    Reply generate(const Request& request) {
        const JobId job = engine_.generate(request);
        Reply reply{.stats = await<event::Finished>(job).stats};
        for (const event::Text& part : all<event::Text>()) {
            if (part.job == job) reply.text += part.text;
        }
        return reply;
    }

private:
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::vector<Event> events_;
    std::function<void(const Event&)> observer_;
    Engine engine_{[this](const Event& event) {
        const std::scoped_lock lock(mutex_);
        if (observer_) observer_(event);
        events_.push_back(event);
        arrived_.notify_all();
    }};
};

}  // namespace spillway::testing
