// Gated DeltaNet for chains and trees, in chunks of sixteen tokens on the tensor cores. With S the
// matrix before a chunk, and d(i, j) the decay from token j to token i, token i adds u(i) k(i)^T:
//
//     u(i)   = strength(i) * (v(i) - d(i) S k(i) - sum over its ancestors j of d(i, j) k(i).k(j)
//     u(j)) out(i) = d(i) S q(i) + sum over itself and its ancestors j of d(i, j) q(i).k(j) u(j)
//
// Eight warps hold S, and a ninth solves that triangular system. A chain updates S after each
// chunk. A tree never does, and finds its ancestors of earlier chunks in the log.
#include "cuda/delta_rows.cuh"

namespace spillway::cuda {
namespace {

using namespace delta;

constexpr int threads = (row_warps + 1) * warp_lanes;

/// Calls `body(part, element, channel)` for the head's channels, shared out over the block.
template <class Body>
__device__ __forceinline__ void for_each_channel(const DeltaJob& job, Body body) {
    const int element = threadIdx.x;
    if (element >= job.net.shape.size) return;
#pragma unroll
    for (int part = 0; part < DeltaParts; ++part)
        body(part, element, job.first_channel(part) + element);
}

__device__ __forceinline__ void stage_convolution(const DeltaJob& job, Chunk& chunk, bool fresh) {
    for_each_channel(job, [&](int part, int element, int channel) {
#pragma unroll
        for (int i = 0; i < convolution_taps; ++i)
            chunk.taps[part][i][element] = job.net.convolution[channel * convolution_taps + i];
#pragma unroll
        for (int i = 0; i < earlier_inputs; ++i) {
            chunk.history[part][i][element] =
                fresh ? 0 : job.state[job.net.shape.history_at(channel) + i];
        }
    });
}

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
    const int first_row = 16 * warp_index();
    const auto saved_row = [&](int row) {
        return first_row + row < size ? job.matrix() + (first_row + row) * size : nullptr;
    };
    const auto logged_correction = [&](int row, int entry) -> float& {
        return log.corrections(entry)[job.head() * size + first_row + row];
    };
    constexpr int line_floats = prefetch_line_bytes / sizeof(float);
    for (int at = line_floats * threadIdx.x; at < size * size; at += line_floats * threads)
        prefetch_to_l2(job.matrix() + at);
    for_each_channel(job, [&](int /*part*/, int /*element*/, int channel) {
        prefetch_to_l2(job.net.convolution + channel * convolution_taps);
        prefetch_to_l2(job.state + shape.history_at(channel));
    });
    WarpTokens<IsTree> tokens(job, chunk, slots);
    await_previous_kernel();

    stage_convolution(job, chunk, fresh);
    Rows rows;
    rows.load(fresh ? 0 : size, saved_row);
    __syncthreads();
    const bool is_last = !IsTree && threadIdx.x == threads - 1 && job.is_last_of_group();

    for (int first = 0; first < job.batch.tokens; first += chunk_tokens) {
        const int count = min(chunk_tokens, job.batch.tokens - first);
        if (has_rows) tokens.prepare(first);
        __syncthreads();

        if (!has_rows) rows.load(max_delta_size, [&](int j) { return +chunk.parts[Key][j]; });
        TokenSums keys;
        TokenSums queries;
        rows.multiply(chunk, keys, queries);
        if (!has_rows) {
            store_dots(chunk, keys, queries, chunk.own);
            solve(chunk);
        }
        __syncthreads();

        TokenSums recalled;
        TokenSums outputs;
        for (int end = IsTree ? tokens.entry_of(first) : 0; end > 0; end -= chunk_tokens) {
            const int start = end - chunk_tokens;
            TokenSums logged;
            if (has_rows) {
                logged.for_each([&](int row, int j, float& correction) {
                    if (start + j >= 0 && first_row + row < size)
                        correction = logged_correction(row, start + j);
                });
                tokens.add_logged_decays(first, start);
            } else {
                rows.load(size, [&](int j) {
                    return start + j < 0 ? nullptr
                                         : log.keys(start + j) + shape.key_head(job.head()) * size;
                });
                rows.multiply(chunk, keys = {}, queries = {});
            }
            __syncthreads();
            if (!has_rows) store_dots(chunk, keys, queries, chunk.logged);
            __syncthreads();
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
                    logged_correction(row, tokens.entry_of(first + i)) = correction;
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
        if (has_rows) tokens.write_outputs(first);
    }
    if constexpr (IsTree) return;

    rows.store(size, saved_row);
    const bool saves_all = __syncthreads_or(is_last) != 0;
    for_each_channel(job, [&](int part, int element, int channel) {
#pragma unroll
        for (int i = 0; i < earlier_inputs; ++i) {
            if (!saves_all && part != Value) continue;
            job.state[shape.history_at(channel) + i] =
                tokens.inputs(job.batch.tokens - earlier_inputs + i, part)[element];
        }
    });
}

}  // namespace

cudaError_t run_delta_net(const LaunchContext& context, Activations projected,
                          const DeltaNetSettings& net, BatchView batch, float* state, Operand out) {
    if (net.shape.key_heads > context.multiprocessors * partials_per_multiprocessor)
        return cudaErrorInvalidValue;
    const DeltaJob job{projected, net, batch, state, out, context.arrivals};
    const Grid grid{dim3(net.shape.heads), threads};
    if (net.log != nullptr) return launch<delta_chunks_kernel<true>>(context, grid, job);
    if (batch.tokens == 1) return launch_delta_token(context, job);
    return launch<delta_chunks_kernel<false>>(context, grid, job);
}

}  // namespace spillway::cuda
