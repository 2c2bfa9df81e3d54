// The cache of experts, run by the device itself: it picks the victims, fetches the misses from
// pinned RAM and hands the CPU its share, so that the engine need not wait for any router.
#pragma once

#include "steps/expert_slots.h"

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
        const uint32_t fetches = misses - cpu_share(misses, tally);
        tally.fetched_granules += uint64_t{fetches} * granules;

        // The card takes the router's favourites.
        int end = 0;
        for (uint32_t taken = 0; taken < fetches; ++end) taken += is_first_miss(end) ? 1 : 0;
        tally.cpu_from = end;
        if (fetches < misses) post_order(end, ++tally.tickets);
        for (int choice = 0, fetch = 0; choice < end; ++choice) {
            if (!is_first_miss(choice)) continue;
            const int slot = coldest_slot(directory, granules, tally.steps);
            if (team::rank() == 0) {
                directory.fetches->copies[fetch++] =
                    take_slot(directory, number_of(choice), slot, tally.steps);
            }
            team::meet();
        }
        if (team::rank() != 0) return;
        *directory.tally = tally;
        directory.fetches->count = fetches;
        directory.fetches->granules = granules;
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
        // Three counts, in one number that the team adds up.
        constexpr int count_bits = 10;
        constexpr uint32_t most_counted = (1U << count_bits) - 1;
        static_assert(max_experts <= most_counted);
        uint32_t counts = 0;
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
            // In the step before, only a guess gave a slot to one of this layer's experts.
            const bool was_guessed =
                slot >= 0 && layer > 0 && directory.slots[slot].step + 1 == tally.steps;
            counts += 1U << (slot < 0 ? 0 : was_guessed ? count_bits : 2 * count_bits);
            // A tree's tokens stand for one.
            const float count = static_cast<float>(uses) / static_cast<float>(work.in.tokens);
            float& heat = directory.heats[number_of(choice)];
            heat = now + log2f(exp2f(heat - now) + count);
            if (slot < 0) return;
            directory.slots[slot].heat = heat;
            directory.slots[slot].step = tally.steps;
        });
        counts = team::sum(counts);
        const uint32_t misses = counts & most_counted;
        const uint32_t guessed = counts >> count_bits & most_counted;
        tally.hits += counts >> 2 * count_bits;
        tally.misses += misses + guessed;
        tally.right_guesses += guessed;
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
};

/// Gives slots to the first few of `directory.guesses` that are not cached, and lists them for
/// FetchExperts. It follows the AdmitExperts of the layer before, whose experts keep their slots.
struct AdmitGuesses {
    static constexpr const char* name = "admit_guesses";
    ExpertDirectory directory;
    int layer = 0;
    uint32_t granules = 0;  ///< Of one of its experts.
    int guesses = 0;

    [[nodiscard]] static int items() { return 1; }
    SPILLWAY_PORTABLE void run(int /*item*/) const {
        const uint32_t step = directory.tally->steps;
        const uint32_t most = directory.tally->most_guesses;
        const auto number_of = [&](int guess) {
            return layer * directory.experts + directory.guesses[guess];
        };
        static_assert(max_used_experts <= 32);
        uint32_t missing = 0;
        team::for_each(0, guesses, [&](int guess) {
            missing |= directory.slot_of[number_of(guess)] < 0 ? 1U << guess : 0;
        });
        missing = team::sum(missing);

        ExpertFetches& fetches = *directory.guessed_for(layer);
        uint32_t count = 0;
        for (int guess = 0; guess < guesses && count < most; ++guess) {
            if ((missing >> guess & 1) == 0) continue;
            const int slot = coldest_slot(directory, granules, step);
            if (slot < 0) break;
            if (team::rank() == 0)
                fetches.copies[count] = take_slot(directory, number_of(guess), slot, step);
            team::meet();
            ++count;
        }
        if (team::rank() != 0) return;
        fetches.count = count;
        fetches.granules = granules;
        directory.tally->fetched_granules += uint64_t{count} * granules;
    }
};

/// Makes the copies that one of those two has listed.
struct FetchExperts {
    static constexpr const char* name = "fetch_experts";
    /// On a card, enough that the reads in flight cover the link's latency.
    static constexpr uint32_t parts = 128;
    const ExpertFetches* fetches = nullptr;

    [[nodiscard]] static int items() { return parts; }
    SPILLWAY_PORTABLE void run(int item) const {
        const uint32_t count = fetches->count;
        const uint32_t granules = fetches->granules;
        for (uint32_t i = 0; i < count; ++i) {
            const ExpertFetches::Copy copy = fetches->copies[i];
            for (uint32_t first = item * team::largest; first < granules;
                 first += parts * team::largest) {
                const uint32_t left = granules - first;
                team::for_each(0, left < team::largest ? static_cast<int>(left) : team::largest,
                               [&](int at) { copy.to[first + at] = copy.from[first + at]; });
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
