// How a kernel is launched, and how it overlaps the one before it.
#pragma once

#include <algorithm>
#include <atomic>

#include "cuda/instructions.cuh"
#include "cuda/launch.h"

namespace spillway::cuda {

/// From sm_90 on, a kernel starts while the one before it still runs, though after all earlier ones
/// have ended. Until a thread has called this, it may write no global memory, and read none that
/// the kernel before may write. Every block must call it; further calls do nothing.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Lets the next kernel start even while the one before this runs. So until that one waits, it may
/// read nothing but weights. This does not replace `await_previous_kernel`.
__device__ __forceinline__ void start_next_kernel_early() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// For `count` blocks that each leave a partial result: true in the last, which may then read them
/// all. The counter ends at zero again.
__device__ __forceinline__ bool arrives_last(uint32_t* counter, unsigned count) {
    __threadfence();
    __syncthreads();
    const bool last = threadIdx.x == 0 && atomicInc(counter, count - 1) == count - 1;
    if (__syncthreads_or(last) == 0) return false;
    __threadfence();
    return true;
}

struct Grid {
    dim3 blocks;
    int threads = 0;
    int shared_bytes = 0;
};

/// What the driver keeps of a multiprocessor's shared memory, for each block.
inline constexpr int reserved_shared_bytes = 1024;

/// How many blocks of that size the shared memory of a multiprocessor holds.
inline int blocks_that_fit(const LaunchContext& context, int shared_bytes) {
    return context.usable_shared_bytes / (shared_bytes + reserved_shared_bytes);
}

/// To imitate a card with less shared memory, a block asks for so much that as few fit.
inline int padded_shared_bytes(const LaunchContext& context, int shared_bytes) {
    if (context.usable_shared_bytes == context.shared_bytes || shared_bytes == 0)
        return shared_bytes;
    return std::max(shared_bytes,
                    context.shared_bytes / (blocks_that_fit(context, shared_bytes) + 1));
}

/// `Kernel` must call await_previous_kernel.
template <auto Kernel, class... Arguments>
cudaError_t launch(const LaunchContext& context, const Grid& grid, const Arguments&... arguments) {
    static std::atomic<int> prepared_card = -1;
    if (grid.shared_bytes > 0 && prepared_card != context.card) {
        if (const cudaError_t status =
                cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     context.shared_bytes - reserved_shared_bytes)) {
            return status;
        }
        prepared_card = context.card;
    }
    cudaLaunchAttribute overlap{};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config{};
    config.gridDim = grid.blocks;
    config.blockDim = grid.threads;
    config.dynamicSmemBytes = padded_shared_bytes(context, grid.shared_bytes);
    config.stream = context.stream;
    config.attrs = &overlap;
    config.numAttrs = context.overlaps_kernels ? 1 : 0;
    return cudaLaunchKernelEx(&config, Kernel, arguments...);
}

}  // namespace spillway::cuda
