#pragma once

#include <array>

#include "weights/experts/expert_cache.h"

namespace spillway {

/// Which expert lies in which slot of RAM, between the card's cache and the disk. It moves no data.
/// It takes in what the card evicts, so that the two together hold as many experts as they can.
class RamCache {
public:
    /// As for ExpertCache.
    RamCache(std::vector<uint64_t> expert_bytes, int experts);

    /// `memory` has all of the layer's experts, and from now on is as many slots.
    void add_slots(int layer, uint8_t* memory);
    void remove_slots(int layer);
    [[nodiscard]] bool has_slots() const { return givers_ > 0; }

    /// A step is one layer's turn. No expert that is used during a step gives way during it.
    void begin_step() { ++step_; }
    /// Null if it has no slot.
    [[nodiscard]] const uint8_t* find(ExpertId id) const { return entry(id).slot.data; }
    /// Whether the host may read it. The copy that fills a slot ends within the next step.
    [[nodiscard]] bool has_arrived(ExpertId id) const;
    /// Whether the card has it too.
    [[nodiscard]] bool is_doubled(ExpertId id) const { return entry(id).is_doubled; }
    void use(ExpertId id, bool is_doubled);
    /// For an expert that leaves the card: the slot to copy it to. Null if it has one already, or
    /// none can be had. One that the card has too gives way first; and then, unless `is_sparing`,
    /// the one used longest ago.
    uint8_t* admit(ExpertId id, bool is_sparing);

private:
    struct Slot {
        uint8_t* data = nullptr;
        int giver = 0;
    };
    struct Entry {
        Slot slot;
        uint64_t used_step = 0;
        uint64_t arrival_step = 0;
        bool is_doubled = false;
    };
    /// The step of its last use, its layer and its number.
    using Rank = std::tuple<uint64_t, int, int>;
    /// The slots of one size.
    struct Shelf {
        std::vector<Slot> empty;
        std::array<std::set<Rank>, 2> filled;  ///< By `is_doubled`.
    };

    [[nodiscard]] const Entry& entry(ExpertId id) const { return entries_[id.layer][id.expert]; }
    Entry& entry(ExpertId id) { return entries_[id.layer][id.expert]; }
    Shelf& shelf(int layer) { return shelves_[expert_bytes_[layer]]; }
    void put(ExpertId id, const Entry& value);
    Entry take(ExpertId id);
    void forget(ExpertId id);
    void evict_oldest(const std::set<Rank>& ranks);

    std::vector<uint64_t> expert_bytes_;
    std::vector<std::vector<Entry>> entries_;
    std::map<uint64_t, Shelf> shelves_;
    int givers_ = 0;
    uint64_t step_ = 1;
};

}  // namespace spillway
