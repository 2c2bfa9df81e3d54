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
    const auto below = std::prev(above);
    const Seconds time = below->second.time;
    if (above != timings_.end()) return std::max(time, above->second.time * tokens / above->first);

    if (tokens > 4 * below->first) return std::nullopt;
    if (below == timings_.begin()) return time;
    // Times grow ever faster with size, so at least as fast as they have from the least.
    const auto& [least, timing] = *timings_.begin();
    const Seconds per_token = std::max(Seconds(0), time - timing.time) / (below->first - least);
    return time + per_token * (tokens - below->first);
}

}  // namespace spillway
