// A model and a placement of it, as sizes. "Device" memory is VRAM if there is any, else RAM.
#pragma once

#include <vector>

#include "spillway/types.h"

namespace spillway {

/// What a pass has to do for one token.
struct Work {
    double bytes = 0;    ///< Of the weights that it is multiplied by.
    double weights = 0;  ///< Their number.
    int layers = 0;
};

/// The sizes of all that a loaded model allocates and computes.
struct Footprint {
    bool has_vram = false;
    bool is_gpu = true;  ///< Or else the cores that compute also fill the ring.
    /// What is placed: each layer, or in a mixture the experts of each layer that has any.
    std::vector<uint64_t> layer_bytes;
    std::vector<uint64_t> requantized_bytes;  ///< If set, of each layer while it streams from RAM.
    /// The share of a dense layer that each of its groups is, in the order of use.
    std::vector<double> group_shares{0.25, 0.25, 0.25, 0.25};
    double active_share = 0;  ///< Of a layer's experts, that one token needs; 0 for a dense model.
    uint64_t output_bytes = 0;           ///< With all other weights that are always resident.
    uint64_t allocation_step_bytes = 1;  ///< Of device memory, for weights.
    uint64_t kv_bytes = 0;
    uint64_t device_scratch_bytes = 0;
    /// Besides, where passes are recorded: with experts, or with every layer resident.
    uint64_t graph_bytes = 0;
    uint64_t host_scratch_bytes = 0;
    uint64_t ring_bytes = 0;             ///< For each layer of the ring, if any layer is streamed.
    uint64_t loading_staging_bytes = 0;  ///< In RAM, while weights are loaded or moved.
    uint64_t streaming_staging_bytes = 0;  ///< In RAM instead, if any layer stays on disk.
    uint64_t device_staging_bytes = 0;     ///< For a disk tier that is read straight to the device.
    uint64_t sweep_bytes = 0;              ///< In RAM, for a long prompt, if any layer is streamed.
    int context_tokens = 0;
    Work work;

    uint64_t draft_bytes = 0;  ///< On the device.
    Work draft_work;
    int draft_block_tokens = 0;  ///< If not 0, one pass of so many makes the whole tree.
    /// The sizes that a tree from the draft model may have; both 1 without one.
    int least_nodes = 1;
    int most_nodes = 1;

    [[nodiscard]] bool has_experts() const { return active_share > 0; }
    [[nodiscard]] uint64_t bytes_in_ram(size_t layer) const {
        return (requantized_bytes.empty() ? layer_bytes : requantized_bytes)[layer];
    }
};

/// The part of a Plan that says where weights are.
struct Placement {
    std::vector<Tier> layers;
    std::vector<Tier> expert_homes = {};
    int ring_layers = 1;
};

inline Placement placement_of(const Plan& plan) {
    return {plan.layers, plan.expert_homes, plan.ring_layers};
}

/// Where the weights lie that a device computes with in place.
constexpr Tier resident_tier(bool has_vram) {
    return has_vram ? Tier::Vram : Tier::Ram;
}

}  // namespace spillway
