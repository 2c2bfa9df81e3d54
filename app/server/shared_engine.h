#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "spillway/engine.h"

namespace spillway::server {

/// An engine that its owner uses as any other, and that the API's requests use in turn.
///
/// The engine is given one of those requests at a time, so a command of the owner's waits for one
/// reply at most, however long the line is. Any thread may call.
class SharedEngine {
public:
    /// `on_event` is as for Engine, but never sees the replies to the API.
    explicit SharedEngine(std::function<void(const Event&)> on_event);

    [[nodiscard]] Engine& engine() { return engine_; }
    /// Nothing while no model is loaded.
    [[nodiscard]] std::optional<event::Loaded> loaded() const;
    /// How many of the API's requests are running or waiting.
    [[nodiscard]] size_t requests() const;

    /// One request's place in the line. Destroying it leaves the line, or stops the reply.
    class Turn {
    public:
        /// Throws ApiError if the line is `max_requests` long already.
        Turn(SharedEngine& shared, Request request, size_t max_requests);
        ~Turn();
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;

        /// The reply's next event, or nothing if none comes in time.
        std::optional<Event> next(std::chrono::milliseconds patience);

    private:
        friend SharedEngine;

        SharedEngine& shared_;
        Request request_;
        JobId job_ = 0;
        std::deque<Event> events_;
        std::condition_variable posted_;
    };

private:
    /// Returns whether the event belongs to the API.
    bool take(const Event& event);
    void start_next_turn();

    mutable std::mutex mutex_;
    std::optional<event::Loaded> loaded_;
    std::deque<Turn*> line_;  ///< Only the first may have started.
    JobId running_ = 0;       ///< Outlasts its turn until the engine has stopped it.
    Engine engine_;           ///< Last, so that its threads end first.
};

}  // namespace spillway::server
