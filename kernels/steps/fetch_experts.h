// The cache of experts, run by the device itself: it picks the victims, fetches the misses from
// pinned RAM and hands the CPU its share, so that the engine need not wait for any router. The
// policy is that of ExpertCache.
#pragma once

#include <cstring>

#include "steps/expert_directory.h"

namespace spillway::steps {

/// Counts a layer's choices, and orders the CPU's share of the misses. Each of the others gets a
/// slot, and is listed for FetchExperts. At least a layer's worth of slots fit any expert.
struct AdmitExperts {
    static constexpr const char* name = "admit_experts";
    ExpertDirectory directory;
    int layer = 0;
    uint32_t granules = 0;  ///< Of one of its experts.
    ExpertWork work;
    int input_granules = 0;  ///< Of `work.in`; 0 if the CPU may take no share.

    [[nodiscard]] static int items() { return 1; }
    SPILLWAY_PORTABLE void run(int /*item*/) const {
        ExpertDirectory::Tally tally = *directory.tally;
        const uint32_t misses = count_choices(tally);
        tally.fetches = misses - cpu_share(misses, tally);
        tally.granules = granules;
        tally.fetched_granules += uint64_t{tally.fetches} * granules;

        // The card takes the router's favourites.
        int end = 0;
        for (uint32_t taken = 0; taken < tally.fetches; ++end) taken += is_first_miss(end) ? 1 : 0;
        tally.cpu_from = end;
        if (tally.fetches < misses) post_order(end, ++tally.tickets);
        for (int choice = 0, fetch = 0; choice < end; ++choice) {
            if (!is_first_miss(choice)) continue;
            const int slot = coldest_slot(tally.steps);
            if (team::rank() == 0) admit(number_of(choice), slot, tally.steps, fetch++);
            team::meet();
        }
        if (team::rank() == 0) *directory.tally = tally;
    }

    [[nodiscard]] SPILLWAY_PORTABLE int number_of(int choice) const {
        return layer * directory.experts + work.routing.choices[choice];
    }
    [[nodiscard]] SPILLWAY_PORTABLE bool is_first_miss(int choice) const {
        return directory.first_misses[choice] == choice;
    }

    /// Fills `first_misses`, and gives the number of experts that miss.
    SPILLWAY_PORTABLE uint32_t count_choices(ExpertDirectory::Tally& tally) const {
        const uint32_t passes = tally.steps++ / directory.layers + 1;
        const float now = static_cast<float>(passes) / expert_half_life_tokens;
        const int32_t* choices = work.routing.choices;
        float own_hits = 0;
        float own_misses = 0;
        team::for_each(0, work.results.tokens, [&](int choice) {
            const int slot = directory.slot_of[number_of(choice)];
            int first = choice;
            int uses = 0;
            for (int other = work.results.tokens - 1; other >= 0; --other) {
                if (choices[other] != choices[choice]) continue;
                first = other;
                ++uses;
            }
            directory.first_misses[choice] = slot < 0 ? first : -1;
            if (first < choice) return;
            ++(slot < 0 ? own_misses : own_hits);
            // A tree's tokens stand for one.
            const float count = static_cast<float>(uses) / static_cast<float>(work.in.tokens);
            float& heat = directory.heats[number_of(choice)];
            heat = now + log2f(exp2f(heat - now) + count);
            if (slot < 0) return;
            directory.slots[slot].heat = heat;
            directory.slots[slot].step = tally.steps;
        });
        const auto misses = static_cast<uint32_t>(team::sum(own_misses));
        tally.hits += static_cast<uint32_t>(team::sum(own_hits));
        tally.misses += misses;
        return misses;
    }

    SPILLWAY_PORTABLE uint32_t cpu_share(uint32_t misses, ExpertDirectory::Tally& tally) const {
        if (misses == 0 || input_granules == 0 || tally.has_given_up != 0) return 0;
        const ExpertDirectory::Split split = directory.splits[misses];
        tally.upload_credit += split.upload_credit;
        if (tally.upload_credit < 1) return split.for_cpu;
        tally.upload_credit = 0;
        return split.for_cpu - 1;
    }

    SPILLWAY_PORTABLE void post_order(int cpu_from, uint32_t ticket) const {
        ExpertDesk::Order& order = directory.desk->order;
        const auto* input = static_cast<const Granule*>(work.in.data);
        team::for_each(0, input_granules, [&](int at) { directory.desk_input[at] = input[at]; });
        team::for_each(0, work.results.tokens, [&](int choice) {
            const int32_t expert = work.routing.choices[choice];
            order.choices[choice] = directory.first_misses[choice] >= cpu_from ? expert : ~expert;
        });
        if (team::rank() == 0) {
            order.layer = layer;
            order.work = work;
        }
        team::meet();
        if (team::rank() == 0) publish(directory.desk->ticket, ticket);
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

    SPILLWAY_PORTABLE void admit(int expert, int at, uint32_t step, int fetch) const {
        const ExpertDirectory::Slot slot = directory.slots[at];
        uint8_t* address = directory.slot_addresses[at];
        const uint8_t* home = directory.homes[expert];
        directory.slots[at] = {directory.heats[expert], expert, slot.granules, step};
        directory.slot_of[expert] = at;
        directory.addresses[expert] = address;
        directory.fetches[fetch] = {reinterpret_cast<const Granule*>(home),
                                    reinterpret_cast<Granule*>(address)};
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

/// Waits for the results of the last order, if the last AdmitExperts made one, and copies them.
struct CollectExperts {
    static constexpr const char* name = "collect_experts";
    ExpertDirectory directory;
    Activations results;

    [[nodiscard]] SPILLWAY_PORTABLE int row_items() const {
        return (results.width + item_columns - 1) / item_columns;
    }
    [[nodiscard]] int items() const { return results.tokens * row_items(); }
    SPILLWAY_PORTABLE void run(int item) const {
        const int choice = item / row_items();
        ExpertDirectory::Tally& tally = *directory.tally;
        if (directory.first_misses[choice] < tally.cpu_from) return;
        if (team::rank() == 0 && tally.has_given_up == 0 &&
            !await_number(directory.desk->served, tally.tickets))
            tally.has_given_up = 1;
        team::meet();
        const size_t row = static_cast<size_t>(choice) * results.width;
        const int first = item % row_items() * item_columns;
        const int end = first + item_columns < results.width ? first + item_columns : results.width;
        team::fill(results.data + row, first, end,
                   [&](int column) { return directory.desk_results[row + column]; });
    }

    static constexpr int item_columns = 8 * team::largest;
};

}  // namespace spillway::steps
