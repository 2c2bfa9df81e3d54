#pragma once

#include <vector>

#include "device/device.h"
#include "model/model_spec.h"
#include "spillway/types.h"

namespace spillway {

/// The keys and values of all layers. It stays on the device whatever happens to the weights.
class KvCache {
public:
    KvCache(Device& device, const ModelSpec& spec, int slots, KvType type);

    static uint64_t bytes(const ModelSpec& spec, int slots, KvType type);

    [[nodiscard]] const std::vector<KvView>& layers() const { return layers_; }

    /// Moves the slots `from`, which rise, to `first` and those that follow it.
    void gather(std::span<const int> from, int first);

private:
    Device& device_;
    HeadShape heads_;
    Buffer memory_;
    std::vector<KvView> layers_;
};

}  // namespace spillway
