// Bound by memory: small panels, so that many blocks have weights in flight.
#include "cuda/gemm.cuh"

namespace spillway::cuda {

cudaError_t launch_gemm_16(const LaunchContext& context, const Product& product) {
    return launch_gemm<GemmShape<4, 1, 16, 256, 4>>(context, product);
}

}  // namespace spillway::cuda
