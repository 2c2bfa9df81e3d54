#include "decode/kv_cache.h"

#include <algorithm>

namespace spillway {
namespace {

/// Of one layer's keys, and so of its values.
uint64_t key_elements(const ModelSpec& spec, int slots, KvType type) {
    return static_cast<uint64_t>(spec.heads.kv_heads) * padded_width(slots) *
           kv_row_words(spec.heads.size, type == KvType::Q8_0);
}

}  // namespace

uint64_t KvCache::bytes(const ModelSpec& spec, int slots, KvType type) {
    return 2 * spec.layers.size() * key_elements(spec, slots, type) * sizeof(uint16_t);
}

KvCache::KvCache(Device& device, const ModelSpec& spec, int slots, KvType type)
    : device_(device), heads_(spec.heads), memory_(device.allocate(bytes(spec, slots, type))) {
    const uint64_t elements = key_elements(spec, slots, type);
    for (size_t layer = 0; layer < spec.layers.size(); ++layer) {
        uint16_t* keys = memory_.as<uint16_t>() + 2 * layer * elements;
        layers_.push_back({keys, keys + elements, padded_width(slots), type == KvType::Q8_0});
    }
}

void KvCache::gather(std::span<const int> from, int first) {
    for (size_t done = 0; done < from.size(); done += SlotMoves::capacity) {
        const size_t count = std::min<size_t>(from.size() - done, SlotMoves::capacity);
        SlotMoves moves{.first = first + static_cast<int>(done), .count = static_cast<int>(count)};
        std::copy_n(&from[done], count, moves.from);
        for (const KvView& layer : layers_) device_.move_slots(layer, heads_, moves);
    }
}

}  // namespace spillway
