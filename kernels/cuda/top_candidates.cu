// The largest logits of each row; one block takes a row, or a part of a long one. A floor under
// them is found first, from the maxima of groups of threads, so that only a few are left to be
// sorted.
#include "cuda/top_candidates.h"

#include "cuda/grid.cuh"
#include "rank_key.h"

namespace spillway::cuda {
namespace {

constexpr int top_threads = 1024;
constexpr int top_groups = 256;
constexpr int top_room = 512;  ///< For logits that reach the floor.
static_assert(max_candidates <= top_groups && top_groups <= top_room && top_room <= top_threads);

/// A logit and its token, as a number that sorts as they should: NaN above all, and of equals the
/// lower token above. No two are the same, and none is 0.
using Key = unsigned long long;

__device__ Key key_of(float logit, int token) {
    return static_cast<Key>(rank_key(logit + 0.0F)) << 32 | ~static_cast<uint32_t>(token);
}

/// This thread's key among the first `size`, and how many of them are larger.
__device__ int rank_of_own(const Key* keys, int size) {
    if (threadIdx.x >= size) return size;
    int rank = 0;
#pragma unroll 8
    for (int i = 0; i < size; ++i) rank += keys[i] > keys[threadIdx.x] ? 1 : 0;
    return rank;
}

__global__ void __launch_bounds__(top_threads)
    top_candidates_kernel(Activations logits, int count, Candidate* out, Key* partials,
                          uint32_t* arrivals) {
    __shared__ Key keys[top_room];
    __shared__ Key floor;
    __shared__ int gathered;
    const float* row = logits.data + static_cast<size_t>(blockIdx.x) * logits.width;
    const int part = ceil_div(logits.width, gridDim.y);
    const int first = blockIdx.y * part + threadIdx.x;
    const int end = min(logits.width, (blockIdx.y + 1) * part);
    await_previous_kernel();

    Key own_best = 0;
#pragma unroll 16
    for (int token = first; token < end; token += top_threads)
        own_best = max(own_best, key_of(row[token], token));
    Key group_best = own_best;
    constexpr int group_threads = top_threads / top_groups;
    for (int distance = 1; distance < group_threads; distance *= 2)
        group_best = max(group_best, __shfl_xor_sync(all_lanes, group_best, distance));
    if (threadIdx.x % group_threads == 0) keys[threadIdx.x / group_threads] = group_best;
    if (threadIdx.x == 0) floor = 1;
    __syncthreads();

    // Any `count` keys give a floor. If too many reach it, those that found room give a higher one.
    int size = top_groups;
    for (bool fits = false; !fits;) {
        if (rank_of_own(keys, size) == count - 1) floor = keys[threadIdx.x];
        if (threadIdx.x == 0) gathered = 0;
        __syncthreads();
        const Key least = floor;
        if (own_best >= least) {
#pragma unroll 16
            for (int token = first; token < end; token += top_threads) {
                const Key key = key_of(row[token], token);
                if (key < least) continue;
                if (const int place = atomicAdd(&gathered, 1); place < top_room) keys[place] = key;
            }
        }
        __syncthreads();
        fits = gathered <= top_room;
        size = min(gathered, top_room);
        __syncthreads();
    }

    if (gridDim.y > 1) {
        Key* of_row = partials + blockIdx.x * top_room;
        if (const int rank = rank_of_own(keys, size); rank < count)
            of_row[blockIdx.y * count + rank] = keys[threadIdx.x];
        if (!arrives_last(arrivals + blockIdx.x, gridDim.y)) return;
        size = gridDim.y * count;
        if (threadIdx.x < size) keys[threadIdx.x] = __ldcg(of_row + threadIdx.x);
        __syncthreads();
    }
    if (const int rank = rank_of_own(keys, size); rank < count) {
        const auto token = static_cast<int32_t>(~static_cast<uint32_t>(keys[threadIdx.x]));
        out[blockIdx.x * count + rank] = {token, row[token]};
    }
}

}  // namespace

cudaError_t top_candidates(const LaunchContext& context, Activations logits, int count,
                           Candidate* out) {
    constexpr int least_part = 16 * top_threads;
    const int parts = std::max(1, std::min({context.multiprocessors / logits.tokens,
                                            top_room / max_candidates, logits.width / least_part}));
    return launch<top_candidates_kernel>(context, {dim3(logits.tokens, parts), top_threads}, logits,
                                         count, out, reinterpret_cast<Key*>(context.partials),
                                         context.arrivals);
}

}  // namespace spillway::cuda
