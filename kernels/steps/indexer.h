// Sparse attention. A chain of tokens is cut into blocks, and each whole block has one small key.
// A token scores those with queries of its own, and attends only to the best blocks and to the
// tokens after the last whole one.
#pragma once

#include "attention.h"
#include "steps/team.h"

namespace spillway {

struct IndexerShape {
    int heads = 0;
    int size = 0;  ///< Of a query or a key; a multiple of step_lanes.
    int block_tokens = 0;
    int picked_blocks = 0;
};

/// What is done to an indexer's query or key.
struct IndexTreatment {
    const float* norm_weight = nullptr;
    float epsilon = 0;
    Rotation rotation;  ///< By halves.

    /// The whole team calls this. `out` is apart from `in`.
    SPILLWAY_PORTABLE void apply(const float* in, int size, int position, float* out) const {
        const float scale = team::inverse_rms(in, size, epsilon);
        const auto normed = [&](int i) { return in[i] * scale * norm_weight[i]; };
        const int pairs = rotation.pairs;
        team::for_each(0, pairs, [&](int i) {
            const float angle = static_cast<float>(position) * rotation.frequencies[i];
            const float cosine = cosf(angle) * rotation.magnitude;
            const float sine = sinf(angle) * rotation.magnitude;
            out[i] = normed(i) * cosine - normed(pairs + i) * sine;
            out[pairs + i] = normed(i) * sine + normed(pairs + i) * cosine;
        });
        team::for_each(2 * pairs, size, [&](int i) { out[i] = normed(i); });
    }
};

/// Room to pick blocks for a slab of tokens in a context of so many slots, and the result.
struct BlockPicks {
    static constexpr int slab_tokens = 128;

    static constexpr int mask_words(int slots) { return (slots + 31) / 32; }
    static constexpr size_t bytes(int slots, int block_tokens) {
        return sizeof(BatchSlots) +
               sizeof(float) * slab_tokens * (mask_words(slots) + slots / block_tokens);
    }

    BlockPicks(void* room, int context_slots, int block_tokens)
        : row_words(mask_words(context_slots)),
          row_scores(context_slots / block_tokens),
          slots(static_cast<BatchSlots*>(room)),
          mask(reinterpret_cast<uint32_t*>(slots + 1)),
          scores(reinterpret_cast<float*>(mask + static_cast<size_t>(slab_tokens) * row_words)) {}

    int row_words;
    int row_scores;
    // With the tokens' positions, these two are a BatchView.
    BatchSlots* slots;
    uint32_t* mask;
    float* scores;
};

namespace steps {

/// Gives each block that the batch completes its key: the mean of its tokens' keys, treated at the
/// position of the first.
struct PoolKeys {
    static constexpr const char* name = "pool_keys";
    IndexerShape shape;
    IndexTreatment treatment;
    BatchView batch;
    Columns keys;
    float* partial_mean = nullptr;  ///< [size], of the block that is not whole yet.
    float* block_keys = nullptr;    ///< [blocks][size]
    /// [entries][size]. If set, the batch is a chain of guesses, and leaves its means only here.
    float* log = nullptr;

    [[nodiscard]] static int items() { return 1; }
    SPILLWAY_PORTABLE void run(int /*item*/) const {
        const float share = 1 / static_cast<float>(shape.block_tokens);
        const int first_entry = batch.slots->first_slot - batch.slots->mask_start;
        for (int token = 0; token < keys.tokens; ++token) {
            const int block = batch.positions[token] / shape.block_tokens;
            const int place = batch.positions[token] % shape.block_tokens;
            const float* before = mean_after(first_entry + token - 1);
            float* mean = mean_after(first_entry + token);
            team::for_each(0, shape.size, [&](int i) {
                mean[i] = (place == 0 ? 0 : before[i]) + share * keys[token][i];
            });
            if (place + 1 < shape.block_tokens) continue;
            treatment.apply(mean, shape.size, block * shape.block_tokens,
                            block_keys + static_cast<size_t>(block) * shape.size);
            team::meet();  // All have read the mean before any starts the next.
        }
    }

    [[nodiscard]] SPILLWAY_PORTABLE float* mean_after(int entry) const {
        return log != nullptr && entry >= 0 ? log + entry * shape.size : partial_mean;
    }
};

struct TreatQueries {
    static constexpr const char* name = "treat_queries";
    IndexerShape shape;
    IndexTreatment treatment;
    const int32_t* positions = nullptr;
    Columns in;
    Columns out;

    [[nodiscard]] int items() const { return in.tokens * shape.heads; }
    SPILLWAY_PORTABLE void run(int item) const {
        const int token = item / shape.heads;
        const int first = item % shape.heads * shape.size;
        treatment.apply(in[token] + first, shape.size, positions[token], out[token] + first);
    }
};

/// A block's score is the sum over the heads of max(0, query . key).
struct ScoreBlocks {
    static constexpr const char* name = "score_blocks";
    IndexerShape shape;
    const int32_t* positions = nullptr;
    Columns queries;  ///< A slab of tokens at most.
    const float* block_keys = nullptr;
    BlockPicks picks;

    /// So many items share a token's blocks, whatever their number: the step may be replayed.
    [[nodiscard]] SPILLWAY_PORTABLE int parts() const {
        return 2 * BlockPicks::slab_tokens / queries.tokens;
    }
    [[nodiscard]] int items() const { return queries.tokens * parts(); }
    SPILLWAY_PORTABLE void run(int item) const {
        // Not in PickBlocks: on CUDA, attention may read these while the step before it still runs.
        if (item == 0 && team::rank() == 0) *picks.slots = {positions[0], 0, picks.row_words};
        const int token = item / parts();
        const Runs<team::largest> blocks{(positions[token] + 1) / shape.block_tokens};
        if (blocks.width <= shape.picked_blocks) return;
        float* scores = picks.scores + static_cast<size_t>(token) * picks.row_scores;
        for (int run = item % parts(); run < blocks.count(); run += parts())
            blocks.for_each(run, [&](int block) { scores[block] = score(token, block); });
    }

    [[nodiscard]] SPILLWAY_PORTABLE float score(int token, int block) const {
        const float* key = block_keys + static_cast<size_t>(block) * shape.size;
        float total = 0;
        for (int head = 0; head < shape.heads; ++head) {
            const float* query = queries[token] + head * shape.size;
            float sums[step_lanes] = {};
            for (int first = 0; first < shape.size; first += step_lanes) {
                SPILLWAY_UNROLLED
                for (int i = 0; i < step_lanes; ++i) sums[i] += query[first + i] * key[first + i];
            }
            const float dot = sum_of_lanes(sums);
            if (dot > 0) total += dot;
        }
        return total;
    }
};

/// Turns the scores into a mask of slots. Of blocks with equal scores, the later are picked.
struct PickBlocks {
    static constexpr const char* name = "pick_blocks";
    IndexerShape shape;
    const int32_t* positions = nullptr;
    int tokens = 0;
    BlockPicks picks;

    [[nodiscard]] int items() const { return tokens; }
    SPILLWAY_PORTABLE void run(int token) const {
        const int own = positions[token];
        const int blocks = (own + 1) / shape.block_tokens;
        const bool picks_all = blocks <= shape.picked_blocks;
        const uint64_t least = picks_all ? 0 : least_picked(token, blocks);
        team::for_each(0, own / 32 + 1, [&](int word) {
            uint32_t seen = 0;
            for (int bit = 0; bit < 32; ++bit) {
                const int block = (32 * word + bit) / shape.block_tokens;
                if (picks_all || block >= blocks || rank(token, block) >= least) seen |= 1U << bit;
            }
            picks.mask[token * picks.row_words + word] = seen;
        });
    }

    /// No two are equal. The bits of floats that are not negative are ordered as their values.
    [[nodiscard]] SPILLWAY_PORTABLE uint64_t rank(int token, int block) const {
        const float score = picks.scores[static_cast<size_t>(token) * picks.row_scores + block];
        uint32_t bits = 0;
        std::memcpy(&bits, &score, sizeof bits);
        return uint64_t{bits} << 32 | static_cast<uint32_t>(block);
    }

    /// A rank that just the picked blocks reach, found bit by bit.
    [[nodiscard]] SPILLWAY_PORTABLE uint64_t least_picked(int token, int blocks) const {
        uint64_t least = 0;
        for (int bit = 62; bit >= 0; --bit) {
            const uint64_t trial = least | uint64_t{1} << bit;
            const auto reach = static_cast<int>(team::sum_over(
                blocks, [&](int block) { return rank(token, block) >= trial ? 1.0F : 0.0F; }));
            if (reach >= shape.picked_blocks) least = trial;
            if (reach == shape.picked_blocks) break;
        }
        return least;
    }
};

}  // namespace steps
}  // namespace spillway
