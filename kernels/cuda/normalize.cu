// RMS normalisation. One block has one token.
#include <algorithm>

#include "cuda/grid.cuh"
#include "cuda/operand.cuh"
#include "cuda/rows.cuh"

namespace spillway::cuda {
namespace {

constexpr int max_threads = 1024;
/// So many elements stay in each thread's registers, and are all asked of memory at once.
constexpr int held = 8;

__global__ void __launch_bounds__(max_threads)
    normalize_kernel(Activations in, const float* __restrict__ weight, float epsilon, Operand out) {
    const float* x = row_of(in, blockIdx.x);
    __half* y = row_of(out, blockIdx.x);
    const int threads = blockDim.x;
    const int first_unheld = held * threads + threadIdx.x;

    float weighted[held];
#pragma unroll
    for (int i = 0; i < held; ++i) {
        const int at = i * threads + threadIdx.x;
        weighted[i] = at < in.width ? weight[at] : 0;
    }
    await_previous_kernel();
    float squares = 0;
#pragma unroll
    for (int i = 0; i < held; ++i) {
        const int at = i * threads + threadIdx.x;
        const float value = at < in.width ? x[at] : 0;
        weighted[i] *= value;
        squares += value * value;
    }
    for (int at = first_unheld; at < in.width; at += threads) squares += x[at] * x[at];

    squares = block_sum(squares);
    const float scale = rsqrtf(squares / static_cast<float>(in.width) + epsilon);

#pragma unroll
    for (int i = 0; i < held; ++i)
        store_operand(y, i * threads + threadIdx.x, in.width, weighted[i] * scale);
    for (int at = first_unheld; at / warp_lanes * warp_lanes < in.width; at += threads)
        store_operand(y, at, in.width, at < in.width ? x[at] * weight[at] * scale : 0);
}

/// The same in few instructions, for a row that has an octet for each thread.
__global__ void __launch_bounds__(max_threads)
    normalize_octets_kernel(Activations in, const float* __restrict__ weight, float epsilon,
                            Operand out, bool precedes_product) {
    if (precedes_product) start_next_kernel_early();
    const float* x = row_of(in, blockIdx.x);
    __half* y = row_of(out, blockIdx.x);
    const bool exists = 8 * static_cast<int>(threadIdx.x) < in.width;
    const auto octet_of = [&](const float* row) {
        if (!exists) return Octet{};
        const float4 low = reinterpret_cast<const float4*>(row)[2 * threadIdx.x];
        const float4 high = reinterpret_cast<const float4*>(row)[2 * threadIdx.x + 1];
        return Octet{{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
    };
    Octet results = octet_of(weight);
    await_previous_kernel();
    const Octet values = octet_of(x);
    float squares = 0;
#pragma unroll
    for (const float value : values.value) squares += value * value;
    const float scale = rsqrtf(block_sum(squares) / static_cast<float>(in.width) + epsilon);

    bool is_plain = true;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        results.value[i] = results.value[i] * values.value[i] * scale;
        is_plain &= fabsf(results.value[i]) <= max_half;
    }
    if (__all_sync(all_lanes, is_plain)) {
        const auto pair = [&](int i) {
            return as_word(__floats2half2_rn(results.value[i], results.value[i + 1]));
        };
        if (exists) reinterpret_cast<uint4*>(y)[threadIdx.x] = {pair(0), pair(2), pair(4), pair(6)};
        return;
    }
#pragma unroll 1
    for (int i = 0; i < 8; ++i) {
        const int at = (8 * warp_index() + i) * warp_lanes + threadIdx.x % warp_lanes;
        store_operand(y, at, in.width, at < in.width ? x[at] * weight[at] * scale : 0);
    }
}

__global__ void __launch_bounds__(max_threads) add_normalized_kernel(NormalizedSum terms) {
    await_previous_kernel();
    const int width = terms.in.width;
    const float* x = row_of(terms.in, blockIdx.x);
    float* sum = row_of(terms.sum, blockIdx.x);
    float squares = 0;
    for (int at = threadIdx.x; at < width; at += blockDim.x) squares += x[at] * x[at];
    const float inverse = rsqrtf(block_sum(squares) / static_cast<float>(width) + terms.epsilon);
    const float scale = terms.scale != nullptr ? *terms.scale : 1;
    for (int at = threadIdx.x; at < width; at += blockDim.x)
        sum[at] = (sum[at] + x[at] * inverse * terms.weight[at]) * scale;
}

}  // namespace

cudaError_t add_normalized(const LaunchContext& context, const NormalizedSum& terms) {
    const int threads = std::min(max_threads, ceil_div(terms.in.width, warp_lanes) * warp_lanes);
    return launch<add_normalized_kernel>(context, {dim3(terms.in.tokens), threads}, terms);
}

cudaError_t normalize(const LaunchContext& context, Activations in, const float* weight,
                      float epsilon, Operand out, bool precedes_product) {
    const int threads = std::min(max_threads, ceil_div(in.width, held * warp_lanes) * warp_lanes);
    const Grid grid{dim3(in.tokens), threads};
    if (in.width % 8 == 0 && in.width <= 8 * max_threads)
        return launch<normalize_octets_kernel>(context, grid, in, weight, epsilon, out,
                                               precedes_product);
    return launch<normalize_kernel>(context, grid, in, weight, epsilon, out);
}

}  // namespace spillway::cuda
