#pragma once

#include <memory>
#include <optional>

#include "cpu/instruction_set.h"
#include "device/device.h"

namespace spillway {

struct CpuDeviceOptions {
    int threads = 0;  ///< 0: one for each physical core that the process may use.
    /// Makes the device stand in for a card with this much memory of its own, which `allocate`
    /// will not exceed. All three tiers can then run without a GPU.
    std::optional<uint64_t> pool_bytes;
    /// Unset: the best that the processor has. One that it lacks is an Error.
    std::optional<cpu::InstructionSet> instruction_set;
    /// How long idle threads stay awake: a few times what it costs to sleep and be woken.
    std::chrono::microseconds spin_time{200};
};

/// Computes during the call; only the transfer queue runs behind, on a thread of its own.
std::unique_ptr<Device> make_cpu_device(const CpuDeviceOptions& options);

}  // namespace spillway
