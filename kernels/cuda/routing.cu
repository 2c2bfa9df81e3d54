// Scores the experts, and chooses.
#include "cuda/grid.cuh"
#include "cuda/operand.cuh"
#include "cuda/rows.cuh"
#include "rank_key.h"

namespace spillway::cuda {
namespace {

constexpr int score_threads = 256;

/// For a few tokens. The grid is [experts, and any shared one][tokens], and a token's blocks share
/// the writing of `norm.out`.
__global__ void __launch_bounds__(score_threads)
    score_kernel(Normalization norm, const float* __restrict__ router, Routing routing) {
    __shared__ float2 warp_sums[score_threads / warp_lanes];
    const int width = norm.in.width;
    const float* x = row_of(norm.in, blockIdx.y);
    const bool is_shared = static_cast<int>(blockIdx.x) == routing.experts;
    const float* row =
        is_shared ? routing.shared_router : router + static_cast<size_t>(blockIdx.x) * width;
    constexpr int line_floats = prefetch_line_bytes / sizeof(float);
    for (int i = line_floats * threadIdx.x; i < width; i += line_floats * score_threads) {
        prefetch_to_l2(row + i);
        prefetch_to_l2(norm.weight + i);
    }
    await_previous_kernel();
    float squares = 0;
    float sum = 0;
#pragma unroll 8
    for (int i = threadIdx.x; i < width; i += score_threads) {
        squares += x[i] * x[i];
        sum += x[i] * norm.weight[i] * row[i];
    }
    const float2 own{warp_sum(squares), warp_sum(sum)};
    if (threadIdx.x % warp_lanes == 0) warp_sums[warp_index()] = own;
    __syncthreads();
    squares = sum = 0;
    for (const float2& part : warp_sums) {
        squares += part.x;
        sum += part.y;
    }
    const float scale = rsqrtf(squares / static_cast<float>(width) + norm.epsilon);
    if (threadIdx.x == 0) routing.scores_of(blockIdx.y)[blockIdx.x] = sum * scale;
    for (int first = blockIdx.x * score_threads; first < width;
         first += gridDim.x * score_threads) {
        const int i = first + threadIdx.x;
        store_operand(row_of(norm.out, blockIdx.y), i, width,
                      i < width ? x[i] * norm.weight[i] * scale : 0);
    }
}

template <int Held>
__device__ SoftmaxTerms softmax_terms(const float (&scores)[Held]) {
    SoftmaxTerms terms{.peak = -INFINITY};
#pragma unroll
    for (const float score : scores) terms.peak = fmaxf(terms.peak, score);
    terms.peak = warp_max(terms.peak);
#pragma unroll
    for (const float score : scores) terms.total += expf(score - terms.peak);
    terms.total = warp_sum(terms.total);
    return terms;
}

/// Bit g is set if group g is used. The whole warp calls this, having written `ranks`.
__device__ uint32_t used_groups(const Routing& routing, const float* ranks) {
    static_assert(max_expert_groups <= warp_lanes);
    __shared__ float group_ranks[max_expert_groups];
    const int group = threadIdx.x;
    const bool exists = group < routing.rule.groups;
    __syncwarp();
    if (exists) group_ranks[group] = routing.group_rank(ranks, group);
    __syncwarp();
    return __ballot_sync(all_lanes, exists && routing.uses_group(group_ranks, group));
}

/// One warp has one token, and each lane so many of its experts: every 32nd. Lane k ends up with
/// choice k.
template <int Held>
__global__ void __launch_bounds__(warp_lanes) choose_kernel(Routing routing) {
    static_assert(max_used_experts <= warp_lanes);
    __shared__ float ranks[max_experts];
    await_previous_kernel();
    const int lane = threadIdx.x;
    float scores[Held];
#pragma unroll
    for (int i = 0; i < Held; ++i) {
        const int expert = i * warp_lanes + lane;
        scores[i] = expert < routing.experts ? routing.score(blockIdx.x, expert) : -INFINITY;
    }
    const SoftmaxTerms softmax = softmax_terms(scores);
    uint32_t keys[Held] = {};
#pragma unroll
    for (int i = 0; i < Held; ++i) {
        const int expert = i * warp_lanes + lane;
        if (expert < routing.experts)
            keys[i] = rank_key(ranks[expert] = routing.rank(expert, scores[i], softmax));
    }
    if (routing.rule.groups > 1) {
        const uint32_t groups = used_groups(routing, ranks);
#pragma unroll
        for (int i = 0; i < Held; ++i) {
            const int group = (i * warp_lanes + lane) / routing.group_size();
            if (keys[i] != 0 && (groups >> group & 1) == 0) keys[i] = 0;
        }
    }

    int choice = 0;
    for (int k = 0; k < routing.used; ++k) {
        uint32_t key = 0;
        int own = 0;
#pragma unroll
        for (int i = 0; i < Held; ++i) {
            if (keys[i] > key) own = i * warp_lanes + lane;
            key = max(key, keys[i]);
        }
        const bool is_best = key == __reduce_max_sync(all_lanes, key);
        const int best = __reduce_min_sync(all_lanes, is_best ? own : max_experts);
#pragma unroll
        for (int i = 0; i < Held; ++i) {
            if (i * warp_lanes + lane == best) keys[i] = 0;
        }
        if (lane == k) choice = best;
    }

    const float affinity =
        lane < routing.used ? routing.affinity(routing.score(blockIdx.x, choice), softmax) : 0;
    const float total = warp_sum(affinity);
    if (lane >= routing.used) return;
    routing.choices[blockIdx.x * routing.used + lane] = choice;
    routing.weights[blockIdx.x * routing.used + lane] = routing.weight(affinity, total);
}

cudaError_t score(const LaunchContext& context, const Normalization& in, const WeightMatrix& router,
                  const Routing& routing) {
    const int tokens = in.in.tokens;
    if (tokens > max_ungrouped_tokens || in.weight == nullptr)
        return project(context, in.out, routing.stacked(router), routing.scores, in);
    const int rows = routing.experts + (routing.shared_router != nullptr ? 1 : 0);
    return launch<score_kernel>(context, {dim3(rows, tokens), score_threads}, in,
                                reinterpret_cast<const float*>(router.data), routing);
}

}  // namespace

cudaError_t route(const LaunchContext& context, const Normalization& in, const WeightMatrix& router,
                  const Routing& routing) {
    if (const cudaError_t status = score(context, in, router, routing)) return status;
    const Grid grid{dim3(in.in.tokens), warp_lanes};
    if (routing.experts <= 4 * warp_lanes) return launch<choose_kernel<4>>(context, grid, routing);
    if (routing.experts <= 8 * warp_lanes) return launch<choose_kernel<8>>(context, grid, routing);
    return launch<choose_kernel<max_experts / warp_lanes>>(context, grid, routing);
}

}  // namespace spillway::cuda
