// The rates that predictions start from, measured while a model loads. Replies then correct them.
#pragma once

#include "decode/context.h"
#include "runtime/accountant.h"

namespace spillway {

// These two come before the weights take their memory, of which they borrow a little.

void measure_streaming_rate(Accountant& accountant, Device& device, const WeightLayout& layout,
                            const Plan& plan);
/// Nothing if RAM has no room for any weights.
std::optional<AssistRates> measure_assisted_rate(Accountant& accountant, Device& device,
                                                 const WeightLayout& layout, const Plan& plan,
                                                 int threads);

/// Runs a `load` that keeps the disk busy, as a pass with few layers there would not. The best
/// part of it counts, since first touches of memory hold up the reads.
void measure_disk_rate_during(Accountant& accountant, const WeightLayout& layout,
                              const Control& control,
                              const std::function<void(const Control&)>& load);

/// Once they are in place. It leaves the context empty.
void measure_compute_rate(Accountant& accountant, Context& context, const WeightStore& weights,
                          const WeightLayout& layout);

}  // namespace spillway
