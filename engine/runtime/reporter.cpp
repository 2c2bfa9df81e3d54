#include "runtime/reporter.h"
#include "log/log.h"

namespace spillway {

using namespace std::chrono_literals;

Reporter::Reporter(std::function<void(const Event&)> on_event)
    : on_event_(std::move(on_event)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Reporter::send(const Event& event) {
    const std::scoped_lock lock(sending_);
    on_event_(event);
}

void Reporter::watch(std::shared_ptr<Accountant> accountant) {
    const std::scoped_lock lock(reporting_, mutex_);
    accountant_ = std::move(accountant);
    last_ = {Clock::now()};
    changed_.notify_all();
}

std::shared_ptr<Accountant> Reporter::watched() const {
    const std::scoped_lock lock(mutex_);
    return accountant_;
}

void Reporter::count_token() {
    const std::scoped_lock lock(mutex_);
    token_times_.push_back(Clock::now());
    while (token_times_.size() > 2 && token_times_.back() - token_times_[1] > 1s)
        token_times_.pop_front();
}

void Reporter::end_reply() {
    const std::scoped_lock lock(mutex_);
    token_times_.clear();
}

/// Measured from token to token, so that a reply slower than the reports does not read as zero in
/// between. It falls once the next token is overdue.
double Reporter::token_rate(Clock::time_point now) const {
    if (token_times_.size() < 2) return 0;
    const Seconds span =
        std::max(token_times_.back() - token_times_.front(), now - token_times_.back());
    return static_cast<double>(token_times_.size() - 1) / span.count();
}

void Reporter::run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return accountant_ != nullptr; })) {
        changed_.wait_for(lock, stop, 500ms, [] { return false; });
        if (stop.stop_requested()) return;
        lock.unlock();
        try {
            report();
        } catch (const std::exception& error) {
            log::debug("No telemetry: {}", error.what());
        }
        lock.lock();
    }
}

void Reporter::report() {
    const std::scoped_lock whole_report(reporting_);
    const std::shared_ptr<Accountant> accountant = watched();
    if (!accountant) return;
    Telemetry telemetry = accountant->survey();
    {
        const std::scoped_lock lock(mutex_);
        const Totals now{Clock::now(), accountant->traffic().uploaded_bytes,
                         accountant->traffic().disk_bytes};
        const double seconds = Seconds(now.time - last_.time).count();
        telemetry.upload_bytes_per_s =
            static_cast<double>(now.uploaded_bytes - last_.uploaded_bytes) / seconds;
        telemetry.disk_bytes_per_s =
            static_cast<double>(now.disk_bytes - last_.disk_bytes) / seconds;
        telemetry.tokens_per_s = token_rate(now.time);
        last_ = now;
    }
    send(telemetry);
}

}  // namespace spillway
