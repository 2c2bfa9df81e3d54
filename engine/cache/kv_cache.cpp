#include "cache/kv_cache.h"

#include <algorithm>
#include <iterator>

#include "cache/batch.h"

namespace spillway {
namespace {

int cache_slots(int window, int context_slots) {
    const int all = padded_width(context_slots);
    return window == 0
               ? all
               : std::min(all, static_cast<int>(round_up(window + max_tree_slots, kv_ring_step)));
}

bool owns_cache(const LayerCacheSpec& layer) {
    return layer.heads.kv_heads > 0 && !layer.borrows_from;
}

/// Of one layer's keys, and so of its values.
uint64_t key_elements(const LayerCacheSpec& layer, int slots, KvType type) {
    return static_cast<uint64_t>(layer.heads.kv_heads) * cache_slots(layer.window, slots) *
           kv_row_words(layer.heads.size, type == KvType::Q8_0);
}

uint64_t key_and_value_elements(const LayerCacheSpec& layer, int slots, KvType type) {
    return owns_cache(layer) ? (layer.keys_are_values ? 1 : 2) * key_elements(layer, slots, type)
                             : 0;
}

uint64_t block_key_floats(const LayerCacheSpec& layer, int slots) {
    return layer.indexer
               ? static_cast<uint64_t>(cache_slots(0, slots) / layer.indexer->block_tokens) *
                     layer.indexer->size
               : 0;
}

uint64_t layer_bytes(const LayerCacheSpec& layer, int slots, KvType type) {
    return sizeof(uint16_t) * key_and_value_elements(layer, slots, type) +
           sizeof(float) * block_key_floats(layer, slots);
}

uint64_t scratch_bytes(const CacheSpec& spec, int slots) {
    uint64_t bytes = 0;
    for (const LayerCacheSpec& layer : spec.layers) {
        if (!layer.indexer) continue;
        bytes =
            std::max(bytes, BlockPicks::bytes(cache_slots(0, slots), layer.indexer->block_tokens));
    }
    return bytes;
}

Buffer allocate_any(Device& device, uint64_t bytes) {
    return bytes > 0 ? device.allocate(bytes) : Buffer();
}

}  // namespace

uint64_t KvCache::bytes(const CacheSpec& spec, int slots, KvType type, uint64_t step_bytes) {
    uint64_t all = round_up(RecurrentState::device_bytes(spec), step_bytes) +
                   round_up(scratch_bytes(spec, slots), step_bytes);
    for (const LayerCacheSpec& layer : spec.layers)
        all += round_up(layer_bytes(layer, slots, type), step_bytes);
    return all;
}

uint64_t KvCache::resizing_bytes(const CacheSpec& spec, int slots, KvType type) {
    uint64_t most = scratch_bytes(spec, slots);
    for (const LayerCacheSpec& layer : spec.layers)
        most = std::max(most, layer_bytes(layer, slots, type));
    return most;
}

KvCache::KvCache(Device& device, const CacheSpec& spec, int slots, KvType type)
    : device_(device),
      spec_(spec),
      type_(type),
      layer_memory_(spec.layers.size()),
      recurrent_memory_(allocate_any(device, RecurrentState::device_bytes(spec))),
      layers_(spec.layers.size()),
      window_(spec.widest_window()) {
    if (recurrent_memory_) recurrent_.emplace(device, spec, recurrent_memory_.as<float>());
    for (size_t i = 0; recurrent_ && i < layers_.size(); ++i)
        layers_[i].recurrent = recurrent_->state(i);
    resize(slots, 0);
}

void KvCache::resize(int slots, int used) {
    const auto replace_scratch = [&] {
        scratch_ = allocate_any(device_, scratch_bytes(spec_, slots));
        for (LayerState& layer : layers_) layer.scratch = scratch_.data();
    };
    device_.compute().finish();
    end_held_ = std::min(end_held_, used);
    if (scratch_bytes(spec_, slots) > scratch_.bytes()) replace_scratch();
    for (size_t i = 0; i < layers_.size(); ++i) resize_layer(i, slots, used);
    if (scratch_bytes(spec_, slots) < scratch_.bytes()) replace_scratch();
    ring_slots_ = cache_slots(window_, slots);
}

void KvCache::resize_layer(size_t index, int slots, int used) {
    const LayerCacheSpec& layer = spec_.layers[index];
    const uint64_t bytes = layer_bytes(layer, slots, type_);
    if (bytes == layer_memory_[index].bytes()) return;

    Buffer memory = device_.allocate(bytes);
    LayerState state = layers_[index];
    auto* keys = memory.as<uint16_t>();
    state.cache = {keys, layer.keys_are_values ? keys : keys + key_elements(layer, slots, type_),
                   cache_slots(layer.window, slots), type_ == KvType::Q8_0};
    state.block_keys =
        memory.as<float>(sizeof(uint16_t) * key_and_value_elements(layer, slots, type_));
    if (used > 0) {
        // A ring that changes its size has not wrapped within the slots that are used.
        const std::vector<Strip> from = strips(index, layers_[index]);
        const std::vector<Strip> to = strips(index, state);
        for (size_t i = 0; i < from.size() && from[i].head_bytes(0, used) > 0; ++i)
            device_.compute().copy_stripes(to[i].from_row(0), from[i].from_row(0),
                                           from[i].head_bytes(0, used), from[i].heads);
        device_.compute().finish();
    }
    layer_memory_[index] = std::move(memory);
    layers_[index] = state;
    for (size_t other = index; other < layers_.size(); ++other) {
        if (spec_.layers[other].borrows_from == index) layers_[other].cache = state.cache;
    }
}

std::vector<Strip> KvCache::strips(size_t index, const LayerState& state) const {
    const LayerCacheSpec& layer = spec_.layers[index];
    const size_t row_words = kv_row_words(layer.heads.size, state.cache.quantized);
    std::vector<Strip> all;
    if (owns_cache(layer)) {
        // The values' heads follow those of the keys.
        all.push_back({.data = reinterpret_cast<uint8_t*>(state.cache.keys),
                       .row_bytes = sizeof(uint16_t) * row_words,
                       .rows = state.cache.slots,
                       .heads = (layer.keys_are_values ? size_t{1} : 2) * layer.heads.kv_heads});
    }
    if (const std::optional<IndexerShape>& indexer = layer.indexer) {
        all.push_back({reinterpret_cast<uint8_t*>(state.block_keys), sizeof(float) * indexer->size,
                       state.cache.slots / indexer->block_tokens, indexer->block_tokens});
    }
    return all;
}

std::vector<Strip> KvCache::strips(bool windowed) const {
    std::vector<Strip> all;
    for (size_t i = 0; i < layers_.size(); ++i) {
        if ((spec_.layers[i].window > 0) == windowed)
            std::ranges::copy(strips(i, layers_[i]), std::back_inserter(all));
    }
    return all;
}

void KvCache::adopt(int kept, int end) {
    first_held_ = window_ > 0 ? std::max(0, end - window_ + 1) : 0;
    end_held_ = end;
    if (recurrent_) recurrent_->adopt(kept, end);
}

bool KvCache::is_shared(int layer) const {
    return std::ranges::any_of(
        spec_.layers, [layer](const LayerCacheSpec& other) { return other.borrows_from == layer; });
}

int KvCache::resumable(int slots, int shared_slots) const {
    slots = std::min(slots, end_held_);
    if (first_held_ > std::max(0, std::min(slots, shared_slots) - window_ + 1)) return 0;
    return recurrent_ ? recurrent_->resumable(slots) : slots;
}

void KvCache::begin_pass(const BatchSlots& batch, int tokens, bool checkpoint) {
    const int first_slot = batch.first_slot;
    first_held_ = std::max(std::min(first_held_, first_slot), first_slot + tokens - ring_slots_);
    end_held_ = first_slot;
    if (recurrent_) recurrent_->begin_pass(batch, checkpoint);
}

void KvCache::end_pass(int end_slot) {
    end_held_ = end_slot;
    if (recurrent_) recurrent_->end_pass(end_slot);
}

void KvCache::gather(std::span<const int> from, int first) {
    if (!from.empty() && from.back() >= end_held_) end_held_ = std::min(end_held_, first);
    if (recurrent_) recurrent_->absorb(first, from);
    for (size_t done = 0; done < from.size(); done += SlotMoves::capacity) {
        const size_t count = std::min<size_t>(from.size() - done, SlotMoves::capacity);
        SlotMoves moves{.first = first + static_cast<int>(done), .count = static_cast<int>(count)};
        std::copy_n(&from[done], count, moves.from);
        for (size_t i = 0; i < layers_.size(); ++i) {
            const LayerCacheSpec& layer = spec_.layers[i];
            if (owns_cache(layer)) device_.move_slots(layers_[i].cache, layer.heads, moves);
        }
    }
}

}  // namespace spillway
