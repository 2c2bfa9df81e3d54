// Trees through a Gated DeltaNet; see tree_log.h.
#pragma once

#include "delta_net.h"
#include "tree_log.h"

namespace spillway {

/// One layer's log.
struct DeltaLog {
    DeltaShape shape;
    float* entries = nullptr;

    /// Kernels read four floats at a time.
    [[nodiscard]] SPILLWAY_PORTABLE int entry_floats() const {
        return shape.channels() + (shape.key_heads + shape.heads) * shape.size +
               padded_width(shape.heads);
    }
    /// [channels], before the convolution.
    [[nodiscard]] SPILLWAY_PORTABLE float* inputs(int entry) const {
        return entries + static_cast<size_t>(entry) * entry_floats();
    }
    /// [key_heads][size], after it.
    [[nodiscard]] SPILLWAY_PORTABLE float* keys(int entry) const {
        return inputs(entry) + shape.channels();
    }
    /// [heads][size]. Each times its key is what a node adds; either may carry the key's scale.
    [[nodiscard]] SPILLWAY_PORTABLE float* corrections(int entry) const {
        return keys(entry) + shape.key_heads * shape.size;
    }
    /// [heads]
    [[nodiscard]] SPILLWAY_PORTABLE float* decays(int entry) const {
        return corrections(entry) + shape.heads * shape.size;
    }
};

}  // namespace spillway
