// Gated DeltaNet for chains and trees, in chunks of sixteen tokens on the tensor cores. S is the
// matrix before a chunk, d(i) its decay up to token i, and d(i, j) that from token j. Token i adds
// u(i) k(i)^T. The sums are over its ancestors j, and the second over i itself too:
//
//     u(i)   = strength(i) * (v(i) - d(i) S k(i) - sum of d(i, j) k(i).k(j) u(j))
//     out(i) = d(i) S q(i) + sum of d(i, j) q(i).k(j) u(j)
//
// Each of sixteen warps convolves a token. Eight of them hold S, and a ninth solves that triangular
// system. A chain updates S after each chunk. A tree never does, and finds its ancestors of earlier
// chunks in the log.
#include "cuda/delta_rows.cuh"

namespace spillway::cuda {
namespace {

using namespace delta;

constexpr int threads = chunk_tokens * warp_lanes;
constexpr int warp_rows = 16;
constexpr int row_warps = max_delta_size / warp_rows;

/// A thread's element of one of the head's parts, or of the norm after them.
struct OwnChannel {
    __device__ explicit OwnChannel(const DeltaJob& job)
        : exists(part < DeltaParts && element < job.net.shape.size),
          channel(exists ? job.first_channels[part]() + element : 0),
          taps(job.net.convolution + channel * convolution_taps),
          history(job.state + job.net.shape.history_at(channel)) {}

    __device__ void stage(const DeltaJob& job, Chunk& chunk, bool fresh) const {
        if (part == DeltaParts)
            chunk.norm_weight[element] =
                element < job.net.shape.size ? job.net.norm_weight[element] : 0;
        if (!exists) return;
#pragma unroll
        for (int i = 0; i < convolution_taps; ++i) chunk.taps[part][i][element] = taps[i];
#pragma unroll
        for (int i = 0; i < earlier_inputs; ++i)
            chunk.history[part][i][element] = fresh ? 0 : history[i];
    }

    int part = threadIdx.x / max_delta_size;
    int element = threadIdx.x % max_delta_size;
    bool exists;
    int channel;
    const float* taps;
    float* history;
};

/// For the ninth warp, whose rows are keys.
__device__ __forceinline__ void store_dots(const Chunk& chunk, TokenSums& keys, TokenSums& queries,
                                           Dots& dots) {
    keys.for_each([&](int j, int i, float dot) { dots.keys[i][j] = dot * chunk.decays[i][j]; });
    queries.for_each(
        [&](int j, int i, float dot) { dots.queries[i][j] = to_tf32(dot * chunk.decays[i][j]); });
}

/// By substitution, with a lane for each column.
__device__ __forceinline__ void solve(Chunk& chunk) {
    __syncwarp();
    const int column = threadIdx.x % warp_lanes;
    if (column >= chunk_tokens) return;
    float solution[chunk_tokens];
#pragma unroll
    for (int i = 0; i < chunk_tokens; ++i) {
        float sum = i == column ? 1 : 0;
#pragma unroll
        for (int j = 0; j < i; ++j) sum -= chunk.own.keys[i][j] * solution[j];
        solution[i] = chunk.strengths[i] * sum;
    }
#pragma unroll
    for (int i = 0; i < chunk_tokens; ++i) chunk.solution[i][column] = to_tf32(solution[i]);
}

template <bool IsTree>
__global__ void __launch_bounds__(threads, 1)
    delta_chunks_kernel(const __grid_constant__ DeltaJob job) {
    __shared__ Chunk chunk;
    const DeltaShape& shape = job.net.shape;
    const DeltaLog log{shape, job.net.log};
    const int size = shape.size;
    const BatchSlots slots = *job.batch.slots;
    const bool fresh = (IsTree ? slots.mask_start : slots.first_slot) == 0;
    const bool has_rows = warp_index() < row_warps;
    const bool solves = warp_index() == row_warps;
    const int first_row = warp_rows * warp_index();
    const auto saved_row = [&](int row) {
        return first_row + row < size ? job.matrix() + (first_row + row) * size : nullptr;
    };
    const auto logged_correction = [&](int row, int entry) -> float& {
        return log.corrections(entry)[job.head() * size + first_row + row];
    };
    constexpr int line_floats = prefetch_line_bytes / sizeof(float);
#pragma unroll 1
    for (int at = line_floats * threadIdx.x; at < size * size; at += line_floats * threads)
        prefetch_to_l2(job.matrix() + at);
    prefetch_to_l2(OwnChannel(job).taps);
    prefetch_to_l2(OwnChannel(job).history);
    WarpToken<IsTree> token(job, chunk, slots);
    await_previous_kernel();

    token.prefetch(0);
    Rows rows;
    rows.load(fresh ? 0 : size, saved_row);
    OwnChannel(job).stage(job, chunk, fresh);
    __syncthreads();
    const bool is_last = !IsTree && threadIdx.x == threads - 1 && job.is_last_of_group();

    for (int first = 0; first < job.batch.tokens; first += chunk_tokens) {
        const int count = min(chunk_tokens, job.batch.tokens - first);
        token.prepare(first);
        __syncthreads();

        token.prefetch(first + chunk_tokens);
        if (solves) rows.load(max_delta_size, [&](int j) { return +chunk.parts[Key][j]; });
        TokenSums keys;
        TokenSums queries;
        if (has_rows || solves) rows.multiply(chunk, keys, queries);
        if (solves) {
            store_dots(chunk, keys, queries, chunk.own);
            solve(chunk);
        }
        __syncthreads();

        TokenSums recalled;
        TokenSums outputs;
        for (int end = IsTree ? token.entry_of(first) : 0; end > 0; end -= chunk_tokens) {
            const int start = end - chunk_tokens;
            TokenSums logged;
            if (has_rows) {
                logged.for_each([&](int row, int j, float& correction) {
                    if (start + j >= 0 && first_row + row < size)
                        correction = logged_correction(row, start + j);
                });
            } else if (solves) {
                rows.load(size, [&](int j) {
                    return start + j < 0 ? nullptr : log.keys(start + j) + job.key_head() * size;
                });
                rows.multiply(chunk, keys = {}, queries = {});
            }
            token.add_logged_decays(first, start);
            __syncthreads();
            if (solves) store_dots(chunk, keys, queries, chunk.logged);
            __syncthreads();
            if (!has_rows) continue;
            recalled.add_product(logged, chunk.logged.keys);
            outputs.add_product(logged, chunk.logged.queries);
        }

        if (has_rows) {
            Vectors& values = chunk.parts[Value];
            recalled.add_scaled(keys, chunk.matrix_decays);
            outputs.add_scaled(queries, chunk.matrix_decays);
            recalled.for_each([&](int row, int i, float& sum) {
                sum = to_tf32(values[i][first_row + row] - sum);
            });
            TokenSums corrections;
            corrections.add_product(recalled, chunk.solution);
            corrections.for_each([&](int row, int i, float& correction) {
                correction = to_tf32(correction);
                if (IsTree && i < count && first_row + row < size)
                    logged_correction(row, token.entry_of(first + i)) = correction;
            });
            outputs.add_product(corrections, chunk.own.queries);
            outputs.for_each([&](int row, int i, float sum) { values[i][first_row + row] = sum; });
            if constexpr (!IsTree) {
                corrections.for_each([&](int /*row*/, int j, float& correction) {
                    correction = to_tf32(correction * chunk.decays[count - 1][j]);
                });
                rows.update(chunk.matrix_decays[count - 1], corrections, chunk.parts[Key]);
            }
        }
        __syncthreads();
        token.write_output(first);
    }
    if constexpr (IsTree) return;

    rows.store(size, saved_row);
    const bool saves_all = __syncthreads_or(is_last) != 0;
    const OwnChannel own(job);
    if (!own.exists || (!saves_all && own.part != Value)) return;
#pragma unroll
    for (int i = 0; i < earlier_inputs; ++i)
        own.history[i] = token.inputs(job.batch.tokens - earlier_inputs + i, own.part)[own.element];
}

/// `of_head` is linear in a head's key head, and in its place among those that share it.
template <class OfHead>
ByHead by_head(const DeltaShape& shape, OfHead of_head) {
    const int first = of_head(0);
    return {first, of_head(shape.grouped ? shape.group() : 1) - first,
            of_head(shape.grouped ? 1 : shape.key_heads) - first};
}

}  // namespace

cudaError_t run_delta_net(const LaunchContext& context, Activations projected,
                          const DeltaNetSettings& net, BatchView batch, float* state, Operand out) {
    const DeltaShape& shape = net.shape;
    if (shape.key_heads > context.multiprocessors * partials_per_multiprocessor)
        return cudaErrorInvalidValue;
    DeltaJob job{projected, net, batch, state, out, context.arrivals};
    job.head = by_head(shape, [](int head) { return head; });
    for (int part = 0; part < DeltaParts; ++part) {
        const auto channel = [&](int head) {
            return (part * shape.key_heads + (part == Value ? head : shape.key_head(head))) *
                   shape.size;
        };
        job.first_channels[part] = by_head(shape, channel);
        job.columns[part] =
            by_head(shape, [&](int head) { return shape.column_of(channel(head)); });
    }
    job.z_at = by_head(shape, [&](int head) { return shape.z_at(head); });
    job.strength_at = by_head(shape, [&](int head) { return shape.strength_at(head); });
    job.step_at = by_head(shape, [&](int head) { return shape.step_at(head); });

    const Grid grid{dim3(shape.key_heads, shape.group()), threads};
    if (net.log != nullptr) return launch<delta_chunks_kernel<true>>(context, grid, job);
    if (batch.tokens == 1) return launch_delta_token(context, job, grid.blocks);
    return launch<delta_chunks_kernel<false>>(context, grid, job);
}

}  // namespace spillway::cuda
