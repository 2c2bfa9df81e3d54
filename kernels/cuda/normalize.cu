// RMS normalisation. One block has one token.
#include <algorithm>

#include "cuda/instructions.cuh"
#include "cuda/launch.h"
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
    float squares = 0;
#pragma unroll
    for (int i = 0; i < held; ++i) {
        const int at = i * threads + threadIdx.x;
        const float value = at < in.width ? x[at] : 0;
        weighted[i] = value * (at < in.width ? weight[at] : 0);
        squares += value * value;
    }
    for (int at = first_unheld; at < in.width; at += threads) squares += x[at] * x[at];

    squares = block_sum(squares);
    const float scale = rsqrtf(squares / static_cast<float>(in.width) + epsilon);

#pragma unroll
    for (int i = 0; i < held; ++i) {
        const int at = i * threads + threadIdx.x;
        if (at < in.width) y[at] = to_half(weighted[i] * scale);
    }
    for (int at = first_unheld; at < in.width; at += threads)
        y[at] = to_half(x[at] * weight[at] * scale);
}

__global__ void __launch_bounds__(max_threads) add_normalized_kernel(NormalizedSum terms) {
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
    add_normalized_kernel<<<terms.in.tokens, threads, 0, context.stream>>>(terms);
    return cudaGetLastError();
}

cudaError_t normalize(const LaunchContext& context, Activations in, const float* weight,
                      float epsilon, Operand out) {
    const int threads = std::min(max_threads, ceil_div(in.width, held * warp_lanes) * warp_lanes);
    normalize_kernel<<<in.tokens, threads, 0, context.stream>>>(in, weight, epsilon, out);
    return cudaGetLastError();
}

}  // namespace spillway::cuda
