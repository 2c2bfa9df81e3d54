// Copies experts from pinned RAM while other kernels run. A multiprocessor answers its reads in
// order, so one that waits for the link would hold up any block beside it: each of these blocks
// takes all of a multiprocessor's shared memory, and so has it to itself.
#include "cuda/grid.cuh"
#include "cuda/steps.h"

namespace spillway::cuda {
namespace {

constexpr int threads = 256;
/// Each thread has so many granules on their way, which in all covers the link's latency.
constexpr int depth = 8;

__global__ void __launch_bounds__(threads) fetch_aside_kernel(const ExpertFetches* fetches) {
    extern __shared__ uint4 landed[];
    const uint32_t count = fetches->count;
    const uint32_t granules = fetches->granules;
    const uint32_t first = blockIdx.x * threads + threadIdx.x;
    const uint32_t stride = gridDim.x * threads;
    const uint32_t own = (granules + stride - 1 - first) / stride;
    uint4* ring = landed + threadIdx.x;
    for (uint32_t i = 0; i < count; ++i) {
        const auto* from = reinterpret_cast<const uint4*>(fetches->copies[i].from) + first;
        auto* to = reinterpret_cast<uint4*>(fetches->copies[i].to) + first;
        for (uint32_t turn = 0; turn < own + depth; ++turn) {
            uint4* place = ring + turn % depth * threads;
            wait_for_copies<depth - 1>();
            if (turn >= depth) to[(turn - depth) * stride] = *place;
            if (turn < own) copy_async(place, from + turn * stride);
            commit_copies();
        }
    }
}

}  // namespace

cudaError_t fetch_aside(LaunchContext context, const ExpertFetches* fetches) {
    context.overlaps_kernels = false;
    context.usable_shared_bytes = context.shared_bytes;
    const Grid grid{dim3(fetching_multiprocessors), threads,
                    context.shared_bytes - reserved_shared_bytes};
    return launch<fetch_aside_kernel>(context, grid, fetches);
}

}  // namespace spillway::cuda
