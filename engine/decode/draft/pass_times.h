#pragma once

#include <array>
#include <map>

#include "spillway/types.h"

namespace spillway {

/// The sizes that passes are given where there is a choice. They are few, so that each is timed
/// often and a recording of it is used again.
inline constexpr std::array pass_sizes{1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256};

/// How long a pass takes, by its number of tokens, as measured lately.
class PassTimes {
public:
    void record(int tokens, Seconds time);
    /// A size that was not measured gets the best that its neighbours allow, so that it is tried.
    /// Nothing below the least measured, or beyond four times the largest.
    [[nodiscard]] std::optional<Seconds> estimate(int tokens) const;

private:
    struct Timing {
        Seconds time{};
        int64_t pass = 0;  ///< The last that had this size.
    };

    std::map<int, Timing> timings_;
    int64_t passes_ = 0;
};

}  // namespace spillway
