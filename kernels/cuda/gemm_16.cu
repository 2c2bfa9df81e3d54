// Bound by memory: small panels, so that many blocks have weights in flight.
#include "cuda/gemm.cuh"

namespace spillway::cuda {

cudaError_t launch_gemm_16(const LaunchContext& context, const Product& product) {
    using Usual = GemmShape<4, 1, 16, 256, 4>;
    // A few panels more than one wave holds would take a quarter as long again.
    using Taller = GemmShape<6, 1, 16, 256, 3, 2, CommonFormats>;
    if (product.in.tokens <= Usual::tokens && product.experts.runs == nullptr &&
        !fits_one_wave<Usual>(context, product) && suits_gemm<Taller>(product) &&
        fits_one_wave<Taller>(context, product))
        return launch_gemm<Taller>(context, product);
    return launch_gemm<Usual>(context, product);
}

}  // namespace spillway::cuda
