#include "weights/experts/expert_store.h"

#include <algorithm>

#include "device/drain.h"
#include "plan/footprint.h"
#include "spillway/error.h"

namespace spillway {
namespace {

std::vector<uint64_t> expert_sizes(std::span<const WeightBlock> layers) {
    std::vector<uint64_t> sizes;
    for (const WeightBlock& layer : layers) sizes.push_back(layer.offset(1));
    return sizes;
}

}  // namespace

ExpertStore::ExpertStore(Uploader& uploader, std::span<const WeightBlock> layers)
    : uploader_(uploader),
      device_(uploader.device()),
      blocks_(layers),
      resident_tier_(resident_tier(device_.traits().has_own_memory)),
      experts_(static_cast<int>(layers.front().groups().size())),
      staging_shape_(StagingShape::for_loading(std::ranges::max(expert_sizes(layers)) * experts_)),
      layers_(layers.size()),
      cache_(expert_sizes(layers), experts_),
      ram_(expert_sizes(layers), experts_) {}

int ExpertStore::half_ring_slots(std::span<const WeightBlock> layers) {
    constexpr uint64_t half_bytes = uint64_t{48} << 20;
    const uint64_t quarter = (layers.front().groups().size() + 3) / 4;
    return static_cast<int>(
        std::clamp<uint64_t>(half_bytes / std::ranges::max(expert_sizes(layers)), 1, quarter));
}

uint64_t ExpertStore::ring_bytes(std::span<const WeightBlock> layers) {
    return std::ranges::max(expert_sizes(layers)) * 2 * half_ring_slots(layers);
}

std::vector<Tier> ExpertStore::tiers() const {
    std::vector<Tier> result;
    for (const Layer& layer : layers_)
        result.push_back(layer.slots ? resident_tier_ : layer.pinned ? Tier::Ram : Tier::Disk);
    return result;
}

std::vector<Tier> ExpertStore::homes() const {
    std::vector<Tier> result;
    for (const Layer& layer : layers_)
        result.push_back(layer.starts_on_card ? resident_tier_
                         : layer.pinned       ? Tier::Ram
                                              : Tier::Disk);
    return result;
}

bool ExpertStore::all_cached() const {
    return std::ranges::min(cached_shares()) == 1;
}

bool ExpertStore::is_whole_in_ram(size_t layer) const {
    for (int expert = 0; expert < experts_; ++expert) {
        if (ram_.find({static_cast<int>(layer), expert}) == nullptr) return false;
    }
    return true;
}

bool ExpertStore::is_all_mapped() const {
    for (size_t i = 0; i < layers_.size(); ++i) {
        if (!layers_[i].pinned || !device_.is_mapped(layers_[i].pinned) || !is_whole_in_ram(i))
            return false;
    }
    return true;
}

bool ExpertStore::has_slots_for_any_layer() const {
    const uint64_t largest = std::ranges::max(expert_sizes(blocks_));
    return std::ranges::any_of(
        layers_, [&](const Layer& layer) { return layer.slots.bytes() >= largest * experts_; });
}

std::vector<float> ExpertStore::cached_shares() const {
    std::vector<float> shares;
    for (int layer = 0; layer < std::ssize(layers_); ++layer)
        shares.push_back(static_cast<float>(cache_.count(layer)) / static_cast<float>(experts_));
    return shares;
}

void ExpertStore::begin_step() {
    cache_.begin_step();
    ram_.begin_step();
}

uint8_t* ExpertStore::admit(ExpertId id, Victims victims) {
    const auto [slot, evicted] = cache_.admit(id, victims);
    if (slot != nullptr) ram_.use(id, true);
    // A prompt's victims must not push out of RAM the experts that it needs next.
    if (uint8_t* kept = evicted ? ram_.admit(*evicted, victims != Victims::Any) : nullptr)
        device_.transfer().copy(kept, slot, blocks_[evicted->layer].offset(1));
    return slot;
}

void ExpertStore::restore(std::span<const ExpertCache::Holding> holdings,
                          const std::function<double(ExpertId)>& log_count) {
    cache_.restore(holdings, log_count);
    for (ExpertId id; id.layer < std::ssize(layers_); ++id.layer) {
        for (id.expert = 0; id.expert < experts_; ++id.expert) {
            if (ram_.is_doubled(id) != cache_.contains(id)) ram_.use(id, cache_.contains(id));
        }
    }
}

void ExpertStore::place(std::span<const Tier> tiers, std::span<const Tier> homes,
                        const Control& control) {
    device_.transfer().finish();
    device_.compute().finish();
    cache_.vacate_larger_slots();
    resize_cache(tiers);
    if (std::ranges::count(homes, Tier::Ram) == std::ssize(homes)) drop_broken_layers();
    std::vector<BlockLoad> loads;
    uint64_t total_bytes = 0;
    for (size_t i = 0; i < layers_.size(); ++i) {
        Layer& layer = layers_[i];
        layer.starts_on_card = homes[i] == resident_tier_;
        if (homes[i] == Tier::Disk) drop_pinned(i);
        if (!layer.starts_on_card && homes[i] == Tier::Ram && !layer.pinned) {
            loads.push_back({&blocks_[i], false, [this, i](Buffer whole) {
                                 layers_[i].pinned = std::move(whole);
                                 ram_.add_slots(static_cast<int>(i), layers_[i].pinned.data());
                             }});
            total_bytes += blocks_[i].bytes();
        }
        // What is missing of a layer's worth of slots, less what others have in them.
        total_bytes += blocks_[i].offset(1) *
                       ((layer.slots ? experts_ : 0) - int64_t{cache_.count(static_cast<int>(i))});
    }

    uint64_t done_bytes = 0;
    const auto advance = [&](uint64_t bytes) {
        control.advance(std::min(done_bytes += bytes, total_bytes), total_bytes);
    };
    fill([](const Layer& layer) { return layer.starts_on_card; }, Victims::Any, advance,
         control.stop);
    for (size_t i = 0; i < layers_.size(); ++i) {
        if (layers_[i].starts_on_card) drop_pinned(i);
    }
    load_blocks(uploader_, staging_shape_, loads, advance, control.stop);
    fill([](const Layer& layer) { return bool(layer.slots); }, Victims::None, advance,
         control.stop);
    fill([](const Layer& /*layer*/) { return true; }, Victims::None, advance, control.stop);
}

/// A cache with slots for every expert needs no ring. Any other has one, whatever fails.
void ExpertStore::resize_cache(std::span<const Tier> tiers) {
    for (size_t i = 0; i < layers_.size(); ++i) {
        if (tiers[i] != resident_tier_) drop_slots(i);
    }
    if (std::ranges::count(tiers, resident_tier_) == std::ssize(tiers)) {
        ring_ = {};
    } else if (!ring_) {
        ring_ = device_.allocate(ring_bytes(blocks_));
    }
    try {
        for (size_t i = 0; i < layers_.size(); ++i) {
            if (tiers[i] != resident_tier_ || layers_[i].slots) continue;
            layers_[i].slots = device_.allocate(blocks_[i].bytes());
            cache_.add_slots(static_cast<int>(i), layers_[i].slots.data());
        }
    } catch (const Error&) {
        for (size_t i = 0; i < layers_.size() && !ring_; ++i) {
            try {
                ring_ = device_.allocate(ring_bytes(blocks_));
            } catch (const Error&) {
                drop_slots(i);
            }
        }
        throw;
    }
}

void ExpertStore::drop_slots(size_t layer) {
    if (!layers_[layer].slots) return;
    cache_.remove_slots(static_cast<int>(layer));
    layers_[layer].slots = {};
}

void ExpertStore::drop_pinned(size_t layer) {
    if (!layers_[layer].pinned) return;
    ram_.remove_slots(static_cast<int>(layer));
    layers_[layer].pinned = {};
}

/// Each that goes may have held experts of another.
void ExpertStore::drop_broken_layers() {
    for (size_t i = 0; i < layers_.size();) {
        const bool is_broken = layers_[i].pinned && !is_whole_in_ram(i);
        if (is_broken) drop_pinned(i);
        i = is_broken ? 0 : i + 1;
    }
}

void ExpertStore::fill(const std::function<bool(const Layer&)>& chosen, Victims victims,
                       const std::function<void(uint64_t)>& advance, const std::stop_token& stop) {
    cache_.begin_step();
    std::vector<Fetch> fetches;
    for (int layer = 0; layer < std::ssize(layers_); ++layer) {
        for (int expert = 0; expert < experts_ && chosen(layers_[layer]); ++expert) {
            if (cache_.use({layer, expert}) != nullptr) continue;
            uint8_t* slot = cache_.admit_exactly({layer, expert}, victims);
            if (slot == nullptr) continue;
            ram_.use({layer, expert}, true);
            fetches.push_back({{layer, expert}, slot});
        }
    }
    fetch(fetches, stop, [&](size_t i) {
        if (fetches[i].id.expert == 0) device_.transfer().finish();  // Keeps a stop prompt.
        advance(blocks_[fetches[i].id.layer].offset(1));
    });
    device_.transfer().finish();
}

void ExpertStore::fetch(std::span<const Fetch> fetches, const std::stop_token& stop,
                        const std::function<void(size_t)>& on_enqueued) try {
    const auto group_of = [&](ExpertId id) -> const WeightGroup& {
        return blocks_[id.layer].groups()[id.expert];
    };
    std::vector<Extent> on_disk;
    for (const Fetch& wanted : fetches) {
        if (ram_.find(wanted.id) == nullptr) group_of(wanted.id).append_sources(on_disk);
    }
    if (!on_disk.empty()) uploader_.read_ahead(staging_shape_, on_disk);

    const Uploader::OnCopy count = [this](uint64_t bytes) {
        if (device_.traits().has_own_memory) uploader_.traffic().uploaded_bytes += bytes;
    };
    for (size_t i = 0; i < fetches.size(); ++i) {
        const auto& [id, to] = fetches[i];
        uploader_.upload(group_of(id), ram_.find(id), to, stop, count);
        on_enqueued(i);
    }
} catch (...) {
    drain(device_);
    for (const Fetch& wanted : fetches) cache_.forget(wanted.id);
    throw;
}

}  // namespace spillway
