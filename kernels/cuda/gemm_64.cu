// Between the bounds of memory and arithmetic.
#include "cuda/gemm.cuh"

namespace spillway::cuda {

cudaError_t launch_gemm_64(const LaunchContext& context, const Product& product) {
    return launch_gemm<GemmShape<4, 2, 64, 128, 3>>(context, product);
}

}  // namespace spillway::cuda
