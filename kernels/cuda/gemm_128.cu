// Bound by arithmetic: each decoded weight serves 128 tokens, and each activation 32 rows.
#include "cuda/gemm.cuh"

namespace spillway::cuda {

cudaError_t launch_gemm_128(const LaunchContext& context, const Product& product) {
    using Shape = GemmShape<4, 2, 128, 64, 2>;
    if (gemm_shared_bytes<Shape>(product) > max_shared_bytes)
        return launch_gemm_64(context, product);
    return launch_gemm<Shape>(context, product);
}

}  // namespace spillway::cuda
