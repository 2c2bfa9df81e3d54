#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "steps/expert_directory.h"

namespace spillway {

struct ExpertId {
    int layer = 0;
    int expert = 0;
};

/// Which expert lies in which slot of device memory. It moves no data. All layers share their
/// slots, of which an expert may take any that is large enough. Every expert, cached or not, has a
/// count of its uses that fades as tokens go by, and the one with the lowest gives way.
class ExpertCache {
public:
    /// `expert_bytes` has the size of one expert for each layer.
    ExpertCache(std::vector<uint64_t> expert_bytes, int experts);

    /// Slots come and go by the layer's worth: as many as it has experts, of their size.
    void add_slots(int layer, uint8_t* memory);
    void remove_slots(int layer);

    /// What is left of a use after so many tokens.
    static double faded(int tokens) { return std::exp2(-tokens / half_life_tokens); }
    void let_pass(int tokens) { half_lives_ += tokens / half_life_tokens; }

    /// No expert that is used or admitted during a step gives way during it.
    void begin_step() { ++step_; }
    [[nodiscard]] bool contains(ExpertId id) const { return entry(id).slot.data != nullptr; }
    /// Adds to the expert's count. Returns its slot, which is null on a miss.
    uint8_t* use(ExpertId id, double count = 0);

    enum class Victims {
        None,
        /// Those with a lower count, of no later layer: a pass that needs nearly every expert would
        /// have to fetch any other again.
        Passed,
        Any,
        /// Any, but those of earlier layers first, for a pass that will need the expert again.
        PassedFirst,
        /// The same, but none of its own layer or of the preceding one, which is being computed.
        Distant,
    };
    struct Admission {
        uint8_t* slot = nullptr;  ///< In which the expert now counts as lying; null if it got none.
        std::optional<ExpertId> evicted;
    };
    Admission admit(ExpertId id, Victims victims);
    /// The same, but only to a slot of the expert's own size.
    uint8_t* admit_exactly(ExpertId id, Victims victims);
    /// Forgets the experts that lie in larger slots than they need.
    void vacate_larger_slots();
    void forget(ExpertId id);

    [[nodiscard]] int count(int layer) const { return static_cast<int>(cached_[layer].size()); }
    /// The layer's experts that are not cached, the highest count first.
    [[nodiscard]] std::vector<int32_t> missing_by_count(int layer) const;

    struct Slot {
        uint8_t* data = nullptr;
        int giver = 0;  ///< The layer whose worth of slots it came with.
    };
    struct Holding {
        Slot slot;
        std::optional<ExpertId> expert;
    };
    /// Every slot: the empty ones first.
    [[nodiscard]] std::vector<Holding> holdings() const;
    /// log2 of its count.
    [[nodiscard]] double log_count(ExpertId id) const { return entry(id).heat - half_lives_; }
    /// Replaces all that those two tell.
    void restore(std::span<const Holding> holdings,
                 const std::function<double(ExpertId)>& log_count);

private:
    static constexpr double half_life_tokens = expert_half_life_tokens;

    struct Entry {
        Slot slot;
        /// log2 of the count, plus `half_lives_`. So it stays the same while the count fades.
        double heat = -HUGE_VAL;
        uint64_t step = 0;
    };

    [[nodiscard]] const Entry& entry(ExpertId id) const { return entries_[id.layer][id.expert]; }
    Entry& entry(ExpertId id) { return entries_[id.layer][id.expert]; }
    std::vector<Slot>& empty_slots(int layer) { return empty_slots_[expert_bytes_[layer]]; }
    [[nodiscard]] uint64_t slot_bytes(ExpertId id) const {
        return expert_bytes_[entry(id).slot.giver];
    }
    Admission admit(ExpertId id, Victims victims, uint64_t most_bytes);
    [[nodiscard]] std::optional<ExpertId> victim_for(ExpertId id, Victims victims,
                                                     uint64_t most_bytes) const;

    std::vector<uint64_t> expert_bytes_;
    std::vector<std::vector<Entry>> entries_;
    std::vector<std::set<std::pair<double, int>>> cached_;  ///< Each layer's, by their heat.
    std::map<uint64_t, std::vector<Slot>> empty_slots_;     ///< By their size.
    double half_lives_ = 0;
    uint64_t step_ = 1;
};

}  // namespace spillway
