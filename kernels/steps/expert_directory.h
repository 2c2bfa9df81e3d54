// The cache of experts as a device keeps it while it runs that itself; see fetch_experts.h.
#pragma once

#include "steps/expert_desk.h"

namespace spillway {

/// Uses of an expert count half after so many tokens.
inline constexpr int expert_half_life_tokens = 8;

/// What the steps copy at once.
struct alignas(16) Granule {
    uint8_t bytes[16];
};

/// Experts of one size that have got their slots, and are still to be copied there.
struct ExpertFetches {
    struct Copy {
        const Granule* from = nullptr;
        Granule* to = nullptr;
        int32_t slot = 0;
    };
    uint32_t count = 0;
    uint32_t granules = 0;
    Copy copies[max_experts];
};

/// An expert's number is layer * experts + its number in the layer. Its heat is log2 of its count,
/// plus the half-lives that have passed.
struct ExpertDirectory {
    /// The largest pass.
    static constexpr int max_tokens = 64;

    struct alignas(16) Slot {
        float heat = 0;
        int32_t expert = -1;
        uint32_t granules = 0;
        uint32_t step = 0;  ///< Of its last use.
    };
    struct Tally {
        uint64_t hits = 0;
        uint64_t misses = 0;
        uint64_t right_guesses = 0;  ///< They are among the misses.
        uint64_t fetched_granules = 0;
        uint32_t steps = 0;  ///< One for each layer of each pass.
        uint32_t tickets = 0;
        uint32_t has_given_up = 0;  ///< On the CPU, so that the pass is spoilt.
        float upload_credit = 0;
        uint32_t most_guesses = 0;  ///< For a layer.
        /// In the last step, the CPU has the misses that were first chosen here or later.
        int32_t cpu_from = 0;
    };
    /// Of so many misses in a layer. Each whole credit turns one of the CPU's into an upload.
    struct Split {
        uint32_t for_cpu = 0;
        float upload_credit = 0;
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

    Split* splits = nullptr;  ///< [experts + 1]
    /// A layer's misses; then the guesses for an even and for an odd layer, since one list may be
    /// on its way while the next is made.
    static constexpr int fetch_lists = 3;
    ExpertFetches* fetches = nullptr;
    int32_t* guesses = nullptr;  ///< [max_used_experts], for the next layer.
    /// For each choice of the last step: the first with its expert if that missed, or else -1.
    int32_t* first_misses = nullptr;

    // In mapped RAM:
    ExpertDesk* desk = nullptr;
    Granule* desk_input = nullptr;
    float* desk_results = nullptr;

    [[nodiscard]] SPILLWAY_PORTABLE ExpertFetches* guessed_for(int layer) const {
        return fetches + 1 + layer % 2;
    }
};

}  // namespace spillway
