#pragma once

#include "device/cpu_assist.h"
#include "io/job_thread.h"
#include "steps/expert_directory.h"
#include "weights/experts/ram_cache.h"
#include "weights/weight_layout.h"

namespace spillway {

/// The host's side of an ExpertDesk. It serves from a thread of its own, since the engine's may be
/// held up in the driver by the very kernel that waits.
class DeskClerk {
public:
    /// `ram` outlives it, and does not change while the desk is open.
    DeskClerk(Device& device, const WeightLayout& layout, const RamCache& ram);
    static uint64_t host_bytes(const WeightLayout& layout);

    /// Gives the directory the desk's addresses.
    void describe(ExpertDirectory& directory) const;
    /// For a directory whose tickets start again.
    void reset();

    /// `assist` is the clerk's until `close`.
    void open(CpuAssist& assist);
    /// Once the device has no work left. Gives the bytes of the experts that it has computed, or
    /// throws what kept it from one.
    uint64_t close();

private:
    void serve(CpuAssist& assist, const ExpertDesk::Order& order);

    const RamCache& ram_;
    const WeightLayout& layout_;
    std::vector<ExpertShape> shapes_;
    Buffer memory_;
    ExpertDesk* desk_;
    uint8_t* input_;
    float* results_;
    std::vector<int32_t> choices_;
    std::vector<const uint8_t*> table_;
    uint64_t computed_bytes_ = 0;
    std::exception_ptr failure_;
    JobThread thread_;  // Last, so that it ends first.
};

}  // namespace spillway
