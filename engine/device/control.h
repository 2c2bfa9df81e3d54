#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <stop_token>

namespace spillway {

/// Unwinds work whose stop was requested. It is no failure.
class Interrupted : public std::exception {
public:
    [[nodiscard]] const char* what() const noexcept override { return "The work was cancelled."; }
};

/// How a caller follows, and stops, a long piece of work.
struct Control {
    std::stop_token stop;
    std::function<void(uint64_t done, uint64_t total)> on_progress;

    void throw_if_stopped() const {
        if (stop.stop_requested()) throw Interrupted();
    }

    void advance(uint64_t done, uint64_t total) const {
        throw_if_stopped();
        if (on_progress) on_progress(done, total);
    }
};

}  // namespace spillway
