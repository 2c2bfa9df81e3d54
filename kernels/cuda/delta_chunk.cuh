// A chunk of a head's tokens in shared memory: how it is filled, and how its results leave.
#pragma once

#include "cuda/delta_job.cuh"

namespace spillway::cuda::delta {

inline constexpr int chunk_tokens = 16;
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
    float norm_weight[max_delta_size];
    Square decays;  ///< What is left at i of what j wrote; 0 unless j is i or an ancestor.
    Dots own;
    Dots logged;      ///< For sixteen entries of the log.
    Square solution;  ///< Turns what each token finds wrong in the matrix into its correction.
    float strengths[chunk_tokens];
    float matrix_decays[chunk_tokens];  ///< What is left at i of the matrix.
};

/// A warp's token of each chunk. Entries are those of tree_log.h, which in a chain are the tokens
/// themselves.
template <bool IsTree>
class WarpToken {
public:
    __device__ WarpToken(const DeltaJob& job, Chunk& chunk, const BatchSlots& slots)
        : job_(job),
          chunk_(chunk),
          slots_(slots),
          log_{job.net.shape, job.net.log},
          rates_(job.net, job.head()),
          first_entry_(IsTree ? slots.first_slot - slots.mask_start : 0) {}

    __device__ int entry_of(int token) const { return first_entry_ + token; }

    // In all of these, `first` is the chunk's first token.

    /// Sets the inputs moving.
    __device__ __forceinline__ void prefetch(int first) const {
        const int token = first + warp_index();
        const int part = lane() / lane_elements;
        const int at = lane() % lane_elements * warp_lanes;
        if (token >= job_.batch.tokens || at >= job_.net.shape.size) return;
        const int column = part < DeltaParts        ? job_.columns[part]() + at
                           : part == DeltaParts     ? job_.z_at() + at
                           : part == DeltaParts + 1 ? job_.strength_at()
                                                    : job_.step_at();
        prefetch_to_l1(row_of(job_.projected, token) + column);
    }

    /// Fills the token's part of the chunk.
    __device__ __forceinline__ void prepare(int first) {
        const int other = first + lane() % chunk_tokens;
        const bool exists = other < job_.batch.tokens;
        const DeltaGates gates = job_.gates(rates_, exists ? other : first);
        convolve(first + warp_index());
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

    __device__ __forceinline__ void write_output(int first) const {
        const int token = first + warp_index();
        if (token >= job_.batch.tokens) return;
        const int size = job_.net.shape.size;
        const float* outputs = chunk_.parts[Value][warp_index()];
        const float4& own = four_at(outputs + 4 * lane());
        const float scale = delta_output_scale(job_.net, warp_sum(dot_four(own, own)));
        const float* z = row_of(job_.projected, token) + job_.z_at();
        float results[lane_elements];
#pragma unroll
        for (int i = 0; i < lane_elements; ++i) {
            const int at = i * warp_lanes + lane();
            const float gate = at < size ? z[at] : 0;
            results[i] = outputs[at] * scale * chunk_.norm_weight[at] *
                         delta_output_gate(job_.net, gate, fast_sigmoid(gate));
        }
#pragma unroll
        for (int i = 0; i < lane_elements; ++i) {
            store_operand(row_of(job_.out, token) + job_.head() * size, i * warp_lanes + lane(),
                          size, results[i]);
        }
        __syncwarp();
    }

    /// A part's inputs to the convolution. Entries below 0 are from before the saved state.
    __device__ __forceinline__ const float* inputs(int entry, int part) const {
        const float* of_batch = row_of(job_.projected, entry - first_entry_) + job_.columns[part]();
        const float* of_log = log_.inputs(entry) + job_.first_channels[part]();
        const float* of_state = chunk_.history[part][earlier_inputs + min(entry, -1)];
        return entry < 0 ? of_state : IsTree && entry < first_entry_ ? of_log : of_batch;
    }

private:
    static constexpr int lane_elements = max_delta_size / warp_lanes;

    __device__ static int lane() {
        return threadIdx.x % warp_lanes;
    }

    __device__ __forceinline__ void convolve(int token) const {
        const int size = job_.net.shape.size;
        const int at = 4 * lane();
        const bool exists = token < job_.batch.tokens && at < size;
        float4 results[DeltaParts] = {};
        if (exists) convolve_elements(token, at, results);
#pragma unroll
        for (int part = Query; part <= Key; ++part) {
            float4& x = results[part];
            const float squares = warp_sum(dot_four(x, x)) + job_.net.epsilon;
            const float scale = exists ? rsqrtf(squares * (part == Query ? size : 1)) : 0;
            x = {to_tf32(x.x * scale), to_tf32(x.y * scale), to_tf32(x.z * scale),
                 to_tf32(x.w * scale)};
        }
#pragma unroll
        for (int part = 0; part < DeltaParts; ++part)
            four_at(chunk_.parts[part][warp_index()] + at) = results[part];
        if (!IsTree || !exists) return;

        // Heads that share a key head all write the same, so that none need wait for another.
        const int entry = entry_of(token);
        four_at(log_.keys(entry) + job_.key_head() * size + at) = results[Key];
#pragma unroll
        for (int part = 0; part < DeltaParts; ++part)
            results[part] = four_at(row_of(job_.projected, token) + job_.columns[part]() + at);
#pragma unroll
        for (int part = 0; part < DeltaParts; ++part)
            four_at(log_.inputs(entry) + job_.first_channels[part]() + at) = results[part];
    }

    __device__ __forceinline__ void convolve_elements(int token, int at,
                                                      float4 (&sums)[DeltaParts]) const {
        const Ancestry ancestry(job_.batch, slots_, token);
        int entry = entry_of(token);
        // A tree is short, and its time goes mostly to fetching instructions.
#pragma unroll(IsTree ? 1 : convolution_taps)
        for (int tap = earlier_inputs; tap >= 0; --tap) {
#pragma unroll
            for (int part = 0; part < DeltaParts; ++part) {
                const float4 x = four_at(inputs(entry, part) + at);
                const float4 weight = four_at(chunk_.taps[part][tap] + at);
                float4& sum = sums[part];
                sum = {sum.x + x.x * weight.x, sum.y + x.y * weight.y, sum.z + x.z * weight.z,
                       sum.w + x.w * weight.w};
            }
            entry = IsTree ? ancestry.before(entry) : entry - 1;
        }
        const auto activate = [](float x) { return x * fast_sigmoid(x); };
#pragma unroll
        for (float4& sum : sums)
            sum = {activate(sum.x), activate(sum.y), activate(sum.z), activate(sum.w)};
    }

    /// Each lane of a half of the warp has the decay of one entry.
    __device__ __forceinline__ void add_decays(int first, int first_entry, float decay) {
        const int token = first + warp_index();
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
        if (lane() < chunk_tokens)
            chunk_.decays[warp_index()][other] =
                sees ? decay_ * (other + 1 < chunk_tokens ? after : 1) : 0;
        decay_ *= __shfl_sync(all_lanes, from_here, 0, chunk_tokens);
        if (lane() == 0) chunk_.matrix_decays[warp_index()] = decay_;
    }

    const DeltaJob& job_;
    Chunk& chunk_;
    BatchSlots slots_;
    DeltaLog log_;
    DeltaRates rates_;
    int first_entry_;
    float decay_ = 1;  ///< From the entries seen so far to the token.
};

}  // namespace spillway::cuda::delta
