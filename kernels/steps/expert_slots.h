// How a device that runs its own cache of experts gives one a slot. The policy is ExpertCache's.
#pragma once

#include "rank_key.h"
#include "steps/expert_directory.h"

namespace spillway::steps {

/// The whole team calls this. -1 if every slot of that size was used in this step; of equals, the
/// first.
SPILLWAY_PORTABLE int coldest_slot(const ExpertDirectory& directory, uint32_t granules,
                                   uint32_t step) {
    constexpr int reads_in_flight = 8;
    uint64_t least = UINT64_MAX;
    for (int first = team::rank(); first < directory.slot_count;
         first += reads_in_flight * team::size()) {
        SPILLWAY_UNROLLED
        for (int i = 0; i < reads_in_flight; ++i) {
            const int at = first + i * team::size();
            const ExpertDirectory::Slot slot = directory.slots[at < directory.slot_count ? at : 0];
            const uint64_t key = uint64_t{rank_key(slot.heat)} << 32 | at;
            const bool may_take =
                at < directory.slot_count && slot.granules >= granules && slot.step != step;
            least = may_take && key < least ? key : least;
        }
    }
    return static_cast<int>(team::least(least) & UINT32_MAX);
}

/// One member calls this. It gives the copy that must follow.
SPILLWAY_PORTABLE ExpertFetches::Copy take_slot(const ExpertDirectory& directory, int expert,
                                                int at, uint32_t step) {
    const ExpertDirectory::Slot slot = directory.slots[at];
    uint8_t* address = directory.slot_addresses[at];
    const uint8_t* home = directory.homes[expert];
    directory.slots[at] = {directory.heats[expert], expert, slot.granules, step};
    directory.slot_of[expert] = at;
    directory.addresses[expert] = address;
    ++directory.cached[expert / directory.experts];
    if (slot.expert >= 0) {
        directory.slot_of[slot.expert] = -1;
        directory.addresses[slot.expert] = nullptr;
        --directory.cached[slot.expert / directory.experts];
    }
    return {reinterpret_cast<const Granule*>(home), reinterpret_cast<Granule*>(address), at};
}

}  // namespace spillway::steps
