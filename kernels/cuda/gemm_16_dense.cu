// Sixteen tokens through a dense matrix of the common formats.
#include "cuda/gemm.cuh"

namespace spillway::cuda {

cudaError_t launch_gemm_16_dense(const LaunchContext& context, const Product& product) {
    using Shape = GemmShape<4, 1, 16, 256, 5, 2, CommonFormats, 2>;
    if (!suits_gemm<Shape>(product)) return launch_gemm_16(context, product);
    return launch_gemm<Shape>(context, product);
}

}  // namespace spillway::cuda
