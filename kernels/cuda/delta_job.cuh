// What the two kernels of the Gated DeltaNet share. In both, a block has one head.
#pragma once

#include "cuda/grid.cuh"
#include "cuda/operand.cuh"
#include "cuda/rows.cuh"
#include "delta_log.h"

namespace spillway::cuda {

/// The convolved parts of a head.
enum DeltaPart { Query, Key, Value, DeltaParts };

struct DeltaJob {
    Activations projected;
    DeltaNetSettings net;
    BatchView batch;
    float* state;
    Operand out;
    uint32_t* arrivals;  ///< One for each key head.

    __device__ static int head() { return blockIdx.x; }
    __device__ int first_channel(int part) const {
        const DeltaShape& shape = net.shape;
        return (part * shape.key_heads + (part == Value ? head() : shape.key_head(head()))) *
               shape.size;
    }
    __device__ float* matrix() const { return state + head() * net.shape.size * net.shape.size; }

    /// Heads share the last inputs of their queries and keys, so only the last to have read them
    /// may replace them. One thread asks, once its block has read them.
    __device__ bool is_last_of_group() const {
        const unsigned last = net.shape.group() - 1;
        return atomicInc(arrivals + net.shape.key_head(head()), last) == last;
    }
};

__device__ inline float4& four_at(float* elements) {
    return *reinterpret_cast<float4*>(elements);
}
__device__ inline const float4& four_at(const float* elements) {
    return *reinterpret_cast<const float4*>(elements);
}
__device__ inline float dot_four(const float4& left, const float4& right) {
    return left.x * right.x + left.y * right.y + left.z * right.z + left.w * right.w;
}

/// For one token that is no guess.
cudaError_t launch_delta_token(const LaunchContext& context, const DeltaJob& job);

}  // namespace spillway::cuda
