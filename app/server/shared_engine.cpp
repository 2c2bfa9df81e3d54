#include "server/shared_engine.h"

#include "server/api_error.h"

namespace spillway::server {
namespace {

JobId job_of(const Event& event) {
    return std::visit(
        [](const auto& kind) -> JobId {
            if constexpr (requires { kind.job; }) return kind.job;
            return 0;
        },
        event);
}

bool ends_job(const Event& event) {
    return std::holds_alternative<event::Finished>(event) ||
           std::holds_alternative<event::Failed>(event) ||
           std::holds_alternative<event::Cancelled>(event);
}

}  // namespace

SharedEngine::SharedEngine(std::function<void(const Event&)> on_event)
    : engine_([this, pass_on = std::move(on_event)](const Event& event) {
          if (!take(event)) pass_on(event);
      }) {}

std::optional<event::Loaded> SharedEngine::loaded() const {
    const std::scoped_lock lock(mutex_);
    return loaded_;
}

size_t SharedEngine::requests() const {
    const std::scoped_lock lock(mutex_);
    return line_.size();
}

bool SharedEngine::take(const Event& event) {
    const std::scoped_lock lock(mutex_);
    if (const auto* loaded = std::get_if<event::Loaded>(&event)) loaded_ = *loaded;
    if (std::holds_alternative<event::Unloaded>(event)) loaded_.reset();
    if (running_ == 0 || job_of(event) != running_) return false;

    Turn* turn = !line_.empty() && line_.front()->job_ == running_ ? line_.front() : nullptr;
    if (turn != nullptr) {
        turn->events_.push_back(event);
        turn->posted_.notify_one();
    }
    if (ends_job(event)) {
        if (turn != nullptr) line_.pop_front();
        running_ = 0;
        start_next_turn();
    }
    return true;
}

void SharedEngine::start_next_turn() {
    if (running_ != 0 || line_.empty()) return;
    running_ = line_.front()->job_ = engine_.generate(std::move(line_.front()->request_));
}

SharedEngine::Turn::Turn(SharedEngine& shared, Request request, size_t max_requests)
    : shared_(shared), request_(std::move(request)) {
    const std::scoped_lock lock(shared_.mutex_);
    if (shared_.line_.size() >= max_requests) {
        throw ApiError(429, "queue_full", "Too many requests are waiting; try again later.");
    }
    shared_.line_.push_back(this);
    shared_.start_next_turn();
}

SharedEngine::Turn::~Turn() {
    const std::scoped_lock lock(shared_.mutex_);
    std::erase(shared_.line_, this);
    if (job_ != 0) shared_.engine_.cancel(job_);
}

std::optional<Event> SharedEngine::Turn::next(std::chrono::milliseconds patience) {
    std::unique_lock lock(shared_.mutex_);
    if (!posted_.wait_for(lock, patience, [this] { return !events_.empty(); })) return std::nullopt;
    std::optional<Event> event = std::move(events_.front());
    events_.pop_front();
    return event;
}

}  // namespace spillway::server
