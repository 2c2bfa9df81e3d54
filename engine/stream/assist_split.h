// Decides what the CPU computes in place while the rest is uploaded.
#pragma once

#include "device/cpu_assist.h"
#include "stream/pipeline.h"

namespace spillway {

/// Bytes of weights a second. The CPU and the link draw on the same RAM, so the first two are
/// measured while both run.
struct AssistRates {
    double cpu = 0;  ///< For one token.
    double upload = 0;
    double lone_upload = 0;
    double cpu_arithmetic = 0;  ///< Times the tokens, where there are enough for that to limit it.

    [[nodiscard]] double cpu_seconds(uint64_t bytes, int tokens) const {
        return static_cast<double>(bytes) * std::max(1 / cpu, tokens / cpu_arithmetic);
    }
};

/// The CPU as a second engine, with its rates once they are known.
struct Assistant {
    Assistant(Device& device, int threads, std::optional<AssistRates> known)
        : assist(device, threads), rates(known) {}

    CpuAssist assist;
    std::optional<AssistRates> rates;
};

/// Takes about a tenth of a second. `matrices` are in pinned RAM, and `ring` is overwritten.
AssistRates measure_assist(Device& device, CpuAssist& assist,
                           std::span<const WeightMatrix> matrices, const Buffer& ring);

/// Of the groups that a pass streams, in order, those that should still be uploaded.
std::vector<StreamedGroup> groups_to_upload(std::span<const StreamedGroup> groups, int tokens,
                                            const AssistRates& rates, double disk_rate);

/// How many of a layer's missing experts the CPU should take.
int experts_for_cpu(int missing, uint64_t expert_bytes, const AssistRates& rates);

}  // namespace spillway
