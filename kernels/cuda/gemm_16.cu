// Bound by memory: small panels, so that many blocks have weights in flight.
#include "cuda/gemm.cuh"

namespace spillway::cuda {

cudaError_t launch_gemm_16(const LaunchContext& context, const Product& product) {
    using Usual = GemmShape<4, 1, 16, 256, 4>;
    // A few panels more than one wave holds would take half as long again. Such a product runs five
    // blocks at a time, which are short enough to end together.
    using Crowded = GemmShape<4, 1, 16, 256, 5, 2, CommonFormats>;
    constexpr int splits = 3;
    static_assert(splits * Crowded::blocks * Crowded::threads * sizeof(Crowded::Sums) <=
                  partial_bytes_per_multiprocessor);
    const int per_multiprocessor =
        ceil_div(total_panels(product, Usual::panel_tiles), context.multiprocessors);
    if (per_multiprocessor == Crowded::blocks && product.in.tokens <= Usual::tokens &&
        product.experts.runs == nullptr && suits_gemm<Crowded>(product) &&
        blocks_that_fit(context, gemm_shared_bytes<Crowded>(product)) >= Crowded::blocks)
        return launch_gemm<Crowded>(context, product, splits);
    return launch_gemm<Usual>(context, product);
}

}  // namespace spillway::cuda
