#include "decode/draft/pass_times.h"

#include <algorithm>

namespace spillway {

void PassTimes::record(int tokens, Seconds time) {
    // Disturbances only ever add time, so a faster pass is believed sooner than a slower one.
    Timing& timing = timings_.try_emplace(tokens, Timing{time}).first->second;
    const double weight = time < timing.time ? 0.6 : 0.2;
    timing = {timing.time + weight * (std::min(time, 2 * timing.time) - timing.time), ++passes_};

    // Times drift as the context grows, and a size that once looked bad deserves another try.
    constexpr int64_t remembered_passes = 400;
    std::erase_if(timings_, [&](const auto& entry) {
        return passes_ - entry.second.pass > remembered_passes;
    });
}

std::optional<Seconds> PassTimes::estimate(int tokens) const {
    const auto above = timings_.lower_bound(tokens);
    if (above != timings_.end() && above->first == tokens) return above->second.time;
    if (above == timings_.begin()) return std::nullopt;
    const auto& [size, timing] = *std::prev(above);
    if (above == timings_.end())
        return tokens <= 4 * size ? std::optional(timing.time) : std::nullopt;
    return std::max(timing.time, above->second.time * tokens / above->first);
}

}  // namespace spillway
