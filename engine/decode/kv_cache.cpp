#include "decode/kv_cache.h"

namespace spillway {
namespace {

/// Of one layer's keys, and so of its values.
uint64_t key_elements(const ModelSpec& spec, int slots) {
    return static_cast<uint64_t>(spec.heads.kv_heads) * slots * padded_width(spec.heads.size);
}

}  // namespace

uint64_t KvCache::bytes(const ModelSpec& spec, int slots) {
    return 2 * spec.layers.size() * key_elements(spec, slots) * sizeof(uint16_t);
}

KvCache::KvCache(Device& device, const ModelSpec& spec, int slots)
    : memory_(device.allocate(bytes(spec, slots))) {
    const uint64_t elements = key_elements(spec, slots);
    for (size_t layer = 0; layer < spec.layers.size(); ++layer) {
        uint16_t* keys = memory_.as<uint16_t>() + 2 * layer * elements;
        layers_.push_back({keys, keys + elements, slots});
    }
}

}  // namespace spillway
