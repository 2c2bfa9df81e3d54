// The cache of experts, run by the device itself: it picks the victims and fetches the misses from
// pinned RAM, so that the host need not wait for any router. The policy is that of ExpertCache.
#pragma once

#include <cstring>

#include "steps/team.h"

namespace spillway {

/// Uses of an expert count half after so many tokens.
inline constexpr int expert_half_life_tokens = 8;

/// An expert's number is layer * experts + its number in the layer. Its heat is log2 of its count,
/// plus the half-lives that have passed.
struct ExpertDirectory {
    struct alignas(16) Slot {
        float heat = 0;
        int32_t expert = -1;
        uint32_t granules = 0;
        uint32_t step = 0;  ///< Of its last use.
    };
    struct alignas(16) Granule {
        uint8_t bytes[16];
    };
    struct Fetch {
        const Granule* from = nullptr;
        Granule* to = nullptr;
    };
    struct Tally {
        uint64_t hits = 0;
        uint64_t misses = 0;
        uint64_t fetched_granules = 0;
        uint32_t steps = 0;  ///< One for each layer of each pass.
        // Of the last step:
        uint32_t fetches = 0;
        uint32_t granules = 0;
    };

    int layers = 0;
    int experts = 0;  ///< Of a layer.
    int slot_count = 0;
    Tally* tally = nullptr;
    int32_t* cached = nullptr;  ///< [layers], counted.
    Slot* slots = nullptr;
    uint8_t** slot_addresses = nullptr;
    // By the expert's number:
    float* heats = nullptr;
    int32_t* slot_of = nullptr;           ///< -1 for none.
    const uint8_t** addresses = nullptr;  ///< Null for none.
    const uint8_t** homes = nullptr;      ///< In RAM.
    Fetch* fetches = nullptr;             ///< [experts]
};

namespace steps {

/// Counts a layer's choices, gives each that is missing a slot, and lists those for FetchExperts.
/// At least a layer's worth of slots fit any expert.
struct AdmitExperts {
    static constexpr const char* name = "admit_experts";
    ExpertDirectory directory;
    int layer = 0;
    uint32_t granules = 0;  ///< Of one of its experts.
    const int32_t* choices = nullptr;
    int choice_count = 0;
    float choice_worth = 0;

    [[nodiscard]] static int items() { return 1; }
    SPILLWAY_PORTABLE void run(int /*item*/) const {
        ExpertDirectory::Tally tally = *directory.tally;
        const uint32_t passes = tally.steps++ / directory.layers + 1;
        const float now = static_cast<float>(passes) / expert_half_life_tokens;
        float own_hits = 0;
        float own_misses = 0;
        team::for_each(0, choice_count, [&](int choice) {
            if (const int uses = uses_if_first(choice); uses > 0)
                ++(use(number_of(choice), uses, now, tally.steps) ? own_hits : own_misses);
        });
        tally.hits += static_cast<uint32_t>(team::sum(own_hits));
        const auto misses = static_cast<uint32_t>(team::sum(own_misses));

        tally.fetches = 0;
        for (int choice = 0; tally.fetches < misses; ++choice) {
            const int expert = number_of(choice);
            if (directory.slot_of[expert] >= 0) continue;
            const int slot = coldest_slot(tally.steps);
            if (team::rank() == 0) admit(expert, slot, tally);
            ++tally.fetches;
            team::meet();
        }
        tally.misses += misses;
        tally.fetched_granules += uint64_t{misses} * granules;
        tally.granules = granules;
        if (team::rank() == 0) *directory.tally = tally;
    }

    [[nodiscard]] SPILLWAY_PORTABLE int number_of(int choice) const {
        return layer * directory.experts + choices[choice];
    }

    /// How many choices have this one's expert; 0 if an earlier one has.
    [[nodiscard]] SPILLWAY_PORTABLE int uses_if_first(int choice) const {
        int earlier = 0;
        int uses = 0;
        for (int other = 0; other < choice_count; ++other)
            (other < choice ? earlier : uses) += choices[other] == choices[choice] ? 1 : 0;
        return earlier > 0 ? 0 : uses;
    }

    /// Whether it is cached.
    [[nodiscard]] SPILLWAY_PORTABLE bool use(int expert, int uses, float now, uint32_t step) const {
        const int slot = directory.slot_of[expert];
        float& heat = directory.heats[expert];
        heat = now + log2f(exp2f(heat - now) + static_cast<float>(uses) * choice_worth);
        if (slot < 0) return false;
        directory.slots[slot].heat = heat;
        directory.slots[slot].step = step;
        return true;
    }

    /// Of equals, the first.
    [[nodiscard]] SPILLWAY_PORTABLE int coldest_slot(uint32_t step) const {
        constexpr int reads_in_flight = 8;
        uint64_t least = UINT64_MAX;
        for (int first = team::rank(); first < directory.slot_count;
             first += reads_in_flight * team::size()) {
            SPILLWAY_UNROLLED
            for (int i = 0; i < reads_in_flight; ++i) {
                const int at = first + i * team::size();
                const ExpertDirectory::Slot slot =
                    directory.slots[at < directory.slot_count ? at : 0];
                const uint64_t key = uint64_t{ordered(slot.heat)} << 32 | at;
                const bool may_take =
                    at < directory.slot_count && slot.granules >= granules && slot.step != step;
                least = may_take && key < least ? key : least;
            }
        }
        return static_cast<int>(team::least(least) & UINT32_MAX);
    }

    SPILLWAY_PORTABLE static uint32_t ordered(float heat) {
        uint32_t bits = 0;
        memcpy(&bits, &heat, sizeof bits);
        return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
    }

    SPILLWAY_PORTABLE void admit(int expert, int at, const ExpertDirectory::Tally& tally) const {
        const ExpertDirectory::Slot slot = directory.slots[at];
        uint8_t* address = directory.slot_addresses[at];
        const uint8_t* home = directory.homes[expert];
        directory.slots[at] = {directory.heats[expert], expert, slot.granules, tally.steps};
        directory.slot_of[expert] = at;
        directory.addresses[expert] = address;
        directory.fetches[tally.fetches] = {reinterpret_cast<const ExpertDirectory::Granule*>(home),
                                            reinterpret_cast<ExpertDirectory::Granule*>(address)};
        ++directory.cached[layer];
        if (slot.expert < 0) return;
        directory.slot_of[slot.expert] = -1;
        directory.addresses[slot.expert] = nullptr;
        --directory.cached[slot.expert / directory.experts];
    }
};

/// Makes the copies that the last AdmitExperts listed. It may be repeated.
struct FetchExperts {
    static constexpr const char* name = "fetch_experts";
    /// On a card, enough that the reads in flight cover the link's latency.
    static constexpr uint32_t parts = 128;
    const ExpertDirectory::Tally* tally = nullptr;
    const ExpertDirectory::Fetch* fetches = nullptr;

    [[nodiscard]] static int items() { return parts; }
    SPILLWAY_PORTABLE void run(int item) const {
        const uint32_t count = tally->fetches;
        const uint32_t granules = tally->granules;
        for (uint32_t i = 0; i < count; ++i) {
            const ExpertDirectory::Fetch fetch = fetches[i];
            for (uint32_t first = item * team::largest; first < granules;
                 first += parts * team::largest) {
                const uint32_t left = granules - first;
                team::for_each(0, left < team::largest ? static_cast<int>(left) : team::largest,
                               [&](int at) { fetch.to[first + at] = fetch.from[first + at]; });
            }
        }
    }
};

}  // namespace steps
}  // namespace spillway
