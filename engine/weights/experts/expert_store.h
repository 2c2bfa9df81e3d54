#pragma once

#include "device/control.h"
#include "spillway/types.h"
#include "weights/block_loader.h"
#include "weights/experts/ram_cache.h"

namespace spillway {

/// Keeps a model's experts: some in a cache on the device, and behind that in pinned RAM or only on
/// disk. Any expert can be read from disk, so no state of it is unusable.
class ExpertStore {
public:
    /// `layers` outlive it. Nothing is cached until `place`.
    ExpertStore(Uploader& uploader, std::span<const WeightBlock> layers);

    /// Of the ring, for experts that pass through without being cached. It has two halves.
    static int half_ring_slots(std::span<const WeightBlock> layers);
    static uint64_t ring_bytes(std::span<const WeightBlock> layers);

    /// See Plan::layers and Plan::expert_homes. Progress is in bytes.
    void place(std::span<const Tier> tiers, std::span<const Tier> homes, const Control& control);
    [[nodiscard]] std::vector<Tier> tiers() const;
    [[nodiscard]] std::vector<Tier> homes() const;
    [[nodiscard]] bool all_cached() const;
    /// Whether every expert has a copy in RAM that the device can read in place.
    [[nodiscard]] bool is_all_mapped() const;
    [[nodiscard]] bool has_slots_for_any_layer() const;
    /// Each layer's share that is cached.
    [[nodiscard]] std::vector<float> cached_shares() const;

    struct Fetch {
        ExpertId id;
        uint8_t* to = nullptr;
    };
    /// Enqueues the copies on the transfer queue, waiting for the disk where it must. If it throws,
    /// none of them counts as cached.
    void fetch(std::span<const Fetch> fetches, const std::stop_token& stop,
               const std::function<void(size_t)>& on_enqueued);

    /// For both caches.
    void begin_step();
    /// See ExpertCache::admit. A victim's copy to RAM is enqueued on the transfer queue, which the
    /// computation must wait for within the next step.
    uint8_t* admit(ExpertId id, ExpertCache::Victims victims);
    /// See ExpertCache::restore.
    void restore(std::span<const ExpertCache::Holding> holdings,
                 const std::function<double(ExpertId)>& log_count);

    [[nodiscard]] ExpertCache& cache() { return cache_; }
    [[nodiscard]] RamCache& ram() { return ram_; }
    [[nodiscard]] const Buffer& ring() const { return ring_; }

private:
    using Victims = ExpertCache::Victims;
    struct Layer {
        Buffer slots;
        Buffer pinned;
        bool starts_on_card = false;  ///< And nowhere else.
    };

    void resize_cache(std::span<const Tier> tiers);
    void drop_slots(size_t layer);
    void drop_pinned(size_t layer);
    [[nodiscard]] bool is_whole_in_ram(size_t layer) const;
    /// Those whose experts others have displaced from RAM, so that they are read again.
    void drop_broken_layers();
    /// Caches the experts of the chosen layers, as far as there are slots.
    void fill(const std::function<bool(const Layer&)>& chosen, Victims victims,
              const std::function<void(uint64_t)>& advance, const std::stop_token& stop);

    Uploader& uploader_;
    Device& device_;
    std::span<const WeightBlock> blocks_;
    Tier resident_tier_;
    int experts_;
    StagingShape staging_shape_;
    std::vector<Layer> layers_;
    ExpertCache cache_;
    RamCache ram_;
    Buffer ring_;
};

}  // namespace spillway
