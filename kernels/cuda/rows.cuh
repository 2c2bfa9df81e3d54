#pragma once

#include <cuda_fp16.h>

#include "views.h"

namespace spillway::cuda {

__device__ inline float* row_of(const Activations& activations, int token) {
    return activations.data + static_cast<size_t>(token) * activations.width;
}

__device__ inline __half* row_of(const Operand& operand, int token) {
    return static_cast<__half*>(operand.data) +
           static_cast<size_t>(token) * padded_width(operand.width);
}

}  // namespace spillway::cuda
