// RMS normalisation. One block has one token.
#include <algorithm>

#include "cuda/instructions.cuh"
#include "cuda/launch.h"

namespace spillway::cuda {
namespace {

constexpr int max_threads = 1024;
/// So many elements stay in each thread's registers, and are all asked of memory at once.
constexpr int held = 8;

__global__ void __launch_bounds__(max_threads)
    normalize_kernel(Activations in, const float* __restrict__ weight, float epsilon, Operand out) {
    __shared__ float warp_squares[warp_lanes];
    const float* x = in.data + static_cast<size_t>(blockIdx.x) * in.width;
    __half* y =
        static_cast<__half*>(out.data) + static_cast<size_t>(blockIdx.x) * padded_width(in.width);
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

    const int lane = threadIdx.x % warp_lanes;
    squares = warp_sum(squares);
    if (lane == 0) warp_squares[warp_index()] = squares;
    __syncthreads();
    squares = warp_sum(lane < threads / warp_lanes ? warp_squares[lane] : 0);
    const float scale = rsqrtf(squares / static_cast<float>(in.width) + epsilon);

#pragma unroll
    for (int i = 0; i < held; ++i) {
        const int at = i * threads + threadIdx.x;
        if (at < in.width) y[at] = to_half(weighted[i] * scale);
    }
    for (int at = first_unheld; at < in.width; at += threads)
        y[at] = to_half(x[at] * weight[at] * scale);
}

}  // namespace

cudaError_t normalize(const LaunchContext& context, Activations in, const float* weight,
                      float epsilon, Operand out) {
    const int threads = std::min(max_threads, ceil_div(in.width, held * warp_lanes) * warp_lanes);
    normalize_kernel<<<in.tokens, threads, 0, context.stream>>>(in, weight, epsilon, out);
    return cudaGetLastError();
}

}  // namespace spillway::cuda
