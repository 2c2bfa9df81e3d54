// A chunk of a head's tokens in shared memory: how it is filled, and how its results leave.
#pragma once

#include "cuda/delta_job.cuh"

namespace spillway::cuda::delta {

inline constexpr int chunk_tokens = 16;
/// Each has two of a chunk's tokens, and sixteen rows of the head's matrix.
inline constexpr int row_warps = 8;
inline constexpr int warp_tokens = chunk_tokens / row_warps;
inline constexpr int earlier_inputs = convolution_taps - 1;

// The padding keeps the tensor cores' operands free of bank conflicts.
using Vectors = float[chunk_tokens][max_delta_size + 4];
/// [i][j] says how token j bears on token i.
using Square = float[chunk_tokens][chunk_tokens + 8];

/// Of keys j with the keys and the queries i, times `Chunk::decays`.
struct Dots {
    Square keys;
    Square queries;
};

struct alignas(16) Chunk {
    Vectors parts[DeltaParts];  ///< Queries and keys are scaled. Outputs replace the values.
    float taps[DeltaParts][convolution_taps][max_delta_size];
    float history[DeltaParts][earlier_inputs][max_delta_size];
    Square decays;  ///< What is left at i of what j wrote; 0 unless j is i or an ancestor.
    Dots own;
    Dots logged;      ///< For sixteen entries of the log.
    Square solution;  ///< Turns what each token finds wrong in the matrix into its correction.
    float strengths[chunk_tokens];
    float matrix_decays[chunk_tokens];  ///< What is left at i of the matrix.
};

/// A warp's two tokens of each chunk. Entries are those of tree_log.h, which in a chain are the
/// tokens themselves.
template <bool IsTree>
class WarpTokens {
public:
    __device__ WarpTokens(const DeltaJob& job, Chunk& chunk, const BatchSlots& slots)
        : job_(job),
          chunk_(chunk),
          slots_(slots),
          log_{job.net.shape, job.net.log},
          rates_(job.net, job.head()),
          first_entry_(IsTree ? slots.first_slot - slots.mask_start : 0) {
#pragma unroll
        for (int part = 0; part < DeltaParts; ++part) {
            channels_[part] = job.first_channel(part);
            columns_[part] = job.net.shape.column_of(channels_[part]);
        }
    }

    __device__ int entry_of(int token) const {
        return first_entry_ + token;
    }

    /// Fills the warp's part of the chunk that starts with that token.
    __device__ __forceinline__ void prepare(int first) {
        const int other = first + lane() % chunk_tokens;
        const bool exists = other < job_.batch.tokens;
        const DeltaGates gates(job_.net.shape, rates_,
                               row_of(job_.projected, exists ? other : first), job_.head());
#pragma unroll
        for (int i = 0; i < warp_tokens; ++i) convolve(first, own_index(i), gate_inputs_[i]);

        if (threadIdx.x < chunk_tokens) {
            chunk_.strengths[lane()] = exists ? gates.strength : 0;
            if (exists && IsTree) log_.decays(entry_of(other))[job_.head()] = gates.decay;
        }
        decay_ = 1;
        add_decays(first, entry_of(first), gates.decay);
    }

    /// Goes on backwards, over the sixteen entries of the log from `first_entry` on.
    __device__ __forceinline__ void add_logged_decays(int first, int first_entry) {
        const int entry = first_entry + lane() % chunk_tokens;
        add_decays(first, first_entry, entry >= 0 ? log_.decays(entry)[job_.head()] : 1);
    }

    __device__ __forceinline__ void write_outputs(int first) const {
        const int size = job_.net.shape.size;
#pragma unroll
        for (int i = 0; i < warp_tokens; ++i) {
            if (first + own_index(i) >= job_.batch.tokens) continue;
            const float* outputs = chunk_.parts[Value][own_index(i)];
            const float4& own = four_at(outputs + 4 * lane());
            const float scale = delta_output_scale(job_.net, warp_sum(dot_four(own, own)));
#pragma unroll
            for (int j = 0; j < lane_elements; ++j) {
                const int at = j * warp_lanes + lane();
                const float weight = at < size ? job_.net.norm_weight[at] : 0;
                store_operand(
                    row_of(job_.out, first + own_index(i)) + job_.head() * size, at, size,
                    outputs[at] * scale * weight * delta_output_gate(job_.net, gate_inputs_[i][j]));
            }
        }
        __syncwarp();
    }

    /// A part's inputs to the convolution. Entries below 0 are from before the saved state.
    __device__ __forceinline__ const float* inputs(int entry, int part) const {
        if (entry < 0) return chunk_.history[part][earlier_inputs + entry];
        if (entry < first_entry_) return log_.inputs(entry) + channels_[part];
        return row_of(job_.projected, entry - first_entry_) + columns_[part];
    }

private:
    static constexpr int lane_elements = max_delta_size / warp_lanes;

    __device__ static int lane() {
        return threadIdx.x % warp_lanes;
    }
    __device__ static int own_index(int i) {
        return warp_index() + i * row_warps;
    }

    __device__ __forceinline__ void convolve(int first, int index,
                                             float (&gate_inputs)[lane_elements]) const {
        const DeltaShape& shape = job_.net.shape;
        const int token = first + index;
        const int at = 4 * lane();
        const bool exists = token < job_.batch.tokens;
        float4 results[DeltaParts] = {};
        if (exists && at < shape.size) convolve_elements(token, at, results);
#pragma unroll
        for (int j = 0; j < lane_elements; ++j) {
            const int element = j * warp_lanes + lane();
            gate_inputs[j] = exists && element < shape.size
                                 ? row_of(job_.projected, token)[shape.z_at(job_.head()) + element]
                                 : 0;
        }
#pragma unroll
        for (int part = Query; part <= Key; ++part) {
            float4& x = results[part];
            const float squares = warp_sum(dot_four(x, x)) + job_.net.epsilon;
            const float scale = exists ? rsqrtf(squares * (part == Query ? shape.size : 1)) : 0;
            x = {to_tf32(x.x * scale), to_tf32(x.y * scale), to_tf32(x.z * scale),
                 to_tf32(x.w * scale)};
        }
#pragma unroll
        for (int part = 0; part < DeltaParts; ++part)
            four_at(chunk_.parts[part][index] + at) = results[part];
        if (!IsTree || !exists || at >= shape.size) return;

        // Heads that share a key head all write the same, so that none need wait for another.
        const int entry = entry_of(token);
        four_at(log_.keys(entry) + shape.key_head(job_.head()) * shape.size + at) = results[Key];
#pragma unroll
        for (int part = 0; part < DeltaParts; ++part)
            four_at(log_.inputs(entry) + channels_[part] + at) = four_at(inputs(entry, part) + at);
    }

    __device__ __forceinline__ void convolve_elements(int token, int at,
                                                      float4 (&sums)[DeltaParts]) const {
        const Ancestry ancestry(job_.batch, slots_, token);
        int entries[convolution_taps];
        entries[earlier_inputs] = entry_of(token);
#pragma unroll
        for (int tap = earlier_inputs; tap > 0; --tap)
            entries[tap - 1] = IsTree ? ancestry.before(entries[tap]) : entries[tap] - 1;
#pragma unroll
        for (int part = 0; part < DeltaParts; ++part) {
            float4& sum = sums[part];
#pragma unroll
            for (int tap = 0; tap < convolution_taps; ++tap) {
                const float4 x = four_at(inputs(entries[tap], part) + at);
                const float4 weight = four_at(chunk_.taps[part][tap] + at);
                sum = {sum.x + x.x * weight.x, sum.y + x.y * weight.y, sum.z + x.z * weight.z,
                       sum.w + x.w * weight.w};
            }
            const auto activate = [](float x) { return __fdividef(x, 1 + __expf(-x)); };
            sum = {activate(sum.x), activate(sum.y), activate(sum.z), activate(sum.w)};
        }
    }

    /// Each half of the warp has one of its tokens, and each lane the decay of one entry.
    __device__ __forceinline__ void add_decays(int first, int first_entry, float decay) {
        const int index = own_index(lane() / chunk_tokens);
        const int token = first + index;
        const int other = lane() % chunk_tokens;
        const int entry = first_entry + other;
        const bool sees =
            token < job_.batch.tokens && entry >= 0 && entry <= entry_of(token) &&
            (!IsTree || entry == entry_of(token) || Ancestry(job_.batch, slots_, token).has(entry));
        float from_here = sees ? decay : 1;
#pragma unroll
        for (int distance = 1; distance < chunk_tokens; distance *= 2) {
            const float later = __shfl_down_sync(all_lanes, from_here, distance, chunk_tokens);
            if (other + distance < chunk_tokens) from_here *= later;
        }
        const float after = __shfl_down_sync(all_lanes, from_here, 1, chunk_tokens);
        chunk_.decays[index][other] = sees ? decay_ * (other + 1 < chunk_tokens ? after : 1) : 0;
        decay_ *= __shfl_sync(all_lanes, from_here, 0, chunk_tokens);
        if (other == 0) chunk_.matrix_decays[index] = decay_;
    }

    const DeltaJob& job_;
    Chunk& chunk_;
    BatchSlots slots_;
    DeltaLog log_;
    DeltaRates rates_;
    int first_entry_;
    int channels_[DeltaParts];
    int columns_[DeltaParts];
    float decay_ = 1;  ///< From the entries seen so far to this lane's token.
    float gate_inputs_[warp_tokens][lane_elements];
};

}  // namespace spillway::cuda::delta
