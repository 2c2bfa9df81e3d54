#pragma once

#include <algorithm>
#include <ctime>

#include "text/jinja/value.h"

namespace spillway::text::jinja {

/// Bounds the time, memory and stack of one rendering, since a template comes from a stranger.
class Budget {
public:
    /// Only a long chat justifies a long time.
    void allow_for(const Value& input) {
        allowed_seconds_ = std::min(max_seconds, allowed_seconds_ + input.weight() / 256e3);
    }

    /// A step is about one operation on a small value.
    void spend_steps(size_t steps) {
        steps_ += steps;
        if (steps_ > max_steps) throw Error("it takes too many steps");
        // Some steps, such as those that go character by character, take far longer than others.
        if (steps_ < next_time_check_) return;
        next_time_check_ = steps_ + 50'000;
        if (processor_seconds() - start_seconds_ > allowed_seconds_)
            throw Error("its steps take too long");
    }

    /// For an operation that goes through all of a value.
    void spend_on_reading(const Value& value) {
        spend_steps(value.weight() / (value.is(Kind::String) ? 8 : 32));
    }

    void spend_bytes(size_t bytes) {
        bytes_ += bytes;
        if (bytes_ > max_bytes) throw Error("it takes too much memory");
    }

    /// For a new value. Freed bytes are not given back.
    Value spend_on_making(Value value) {
        spend_bytes(value.unshared_bytes());
        return value;
    }

private:
    static constexpr size_t max_steps = 20'000'000;
    static constexpr size_t max_bytes = 512 << 20;
    static constexpr double max_seconds = 5;

    /// Of this thread alone, so that a busy machine does not fail a template.
    static double processor_seconds() {
        timespec now{};
        ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
    }

    double start_seconds_ = processor_seconds();
    double allowed_seconds_ = 0.5;
    size_t next_time_check_ = 0;
    size_t steps_ = 0;
    size_t bytes_ = 0;
};

/// Counts one level of recursion for as long as it lives.
class Descent {
public:
    static constexpr int max_depth = 256;

    explicit Descent(int& depth) : depth_(depth) {
        if (depth_ == max_depth) throw Error("it is nested too deeply");
        ++depth_;
    }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --depth_; }

private:
    int& depth_;
};

}  // namespace spillway::text::jinja
