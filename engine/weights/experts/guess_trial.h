#pragma once

#include <cstdint>

namespace spillway {

/// Whether to go on guessing at experts, which costs a little in every pass. It pays only while
/// experts miss, and while the routers can be foreseen.
class GuessTrial {
public:
    static constexpr int trial_passes = 16;
    static constexpr int rest_passes = 256;

    [[nodiscard]] bool is_on() const { return resting_ == 0; }

    /// After a pass that could have guessed: its right guesses, and how many would just pay.
    void count(uint64_t right, double break_even) {
        if (!is_on()) {
            --resting_;
            return;
        }
        gain_ += static_cast<double>(right) - break_even;
        if (++passes_ < trial_passes) return;
        resting_ = gain_ < 0 ? rest_passes : 0;
        passes_ = 0;
        gain_ = 0;
    }

private:
    int resting_ = 0;
    int passes_ = 0;
    double gain_ = 0;
};

}  // namespace spillway
