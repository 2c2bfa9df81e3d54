// What the two kernels of the Gated DeltaNet share. In both, a block has one head.
#pragma once

#include "cuda/grid.cuh"
#include "cuda/operand.cuh"
#include "cuda/rows.cuh"
#include "delta_log.h"

namespace spillway::cuda {

/// The convolved parts of a head.
enum DeltaPart { Query, Key, Value, DeltaParts };

/// A number for each head. The grid is [key heads][the heads of each], so no kernel need divide.
struct ByHead {
    int first = 0;
    int key_head_step = 0;
    int member_step = 0;

    __device__ int operator()() const {
        return first + blockIdx.x * key_head_step + blockIdx.y * member_step;
    }
};

struct DeltaJob {
    Activations projected;
    DeltaNetSettings net;
    BatchView batch;
    float* state;
    Operand out;
    uint32_t* arrivals;  ///< One for each key head.

    ByHead head;
    ByHead first_channels[DeltaParts];
    // In a row of projections:
    ByHead columns[DeltaParts];
    ByHead z_at;
    ByHead strength_at;
    ByHead step_at;

    __device__ static int key_head() { return blockIdx.x; }
    __device__ float* matrix() const { return state + head() * net.shape.size * net.shape.size; }
    __device__ DeltaGates gates(const DeltaRates& rates, int token) const {
        const float* row = row_of(projected, token);
        return {rates, row[strength_at()], row[step_at()]};
    }

    /// Heads share the last inputs of their queries and keys, so only the last to have read them
    /// may replace them. One thread asks, once its block has read them.
    __device__ bool is_last_of_group() const {
        return atomicInc(arrivals + key_head(), gridDim.y - 1) == gridDim.y - 1;
    }
};

__device__ inline float fast_sigmoid(float x) {
    return __fdividef(1, 1 + __expf(-x));
}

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
cudaError_t launch_delta_token(const LaunchContext& context, const DeltaJob& job, dim3 heads);

}  // namespace spillway::cuda
