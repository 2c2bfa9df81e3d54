// Picks the kernel for a matrix product.
#include <algorithm>

#include "cuda/product.cuh"

namespace spillway::cuda {

cudaError_t launch_product(const LaunchContext& context, const Product& product,
                           const Normalization& norm) {
    const int tokens = product.experts.runs != nullptr      ? product.experts.run_length
                       : product.experts.choices != nullptr ? 1
                                                            : product.in.tokens;
    const auto suits = [](const WeightMatrix& matrix) {
        return matrix.rows == 0 || suits_gemv(matrix);
    };
    if (tokens == 1 && std::all_of(std::begin(product.matrices), std::end(product.matrices), suits))
        return launch_gemv(context, product, norm);
    if (norm.weight != nullptr) {
        if (const cudaError_t status =
                normalize(context, norm.in, norm.weight, norm.epsilon, norm.out, true))
            return status;
    }
    if (tokens <= 16) return launch_gemm_16(context, product);
    if (tokens <= 32) return launch_gemm_32(context, product);
    if (tokens <= 64) return launch_gemm_64(context, product);
    return launch_gemm_128(context, product);
}

cudaError_t launch_gated(const LaunchContext& context, Product product, const WeightMatrix& up,
                         const Normalization& norm) {
    if (product.matrices[0].type == up.type) {
        product.up = up.data;
        product.up_scale = up.scale;
        product.epilogue = Epilogue::Gated;
        return launch_product(context, product, norm);
    }
    product.epilogue = Epilogue::Gate;
    if (const cudaError_t status = launch_product(context, product, norm)) return status;
    product.matrices[0] = up;
    product.epilogue = Epilogue::Multiply;
    return launch_product(context, product, norm);
}

cudaError_t project(const LaunchContext& context, Operand in, std::span<const WeightMatrix> weights,
                    Activations out, const Normalization& norm) {
    if (weights.size() > max_stacked_matrices) return cudaErrorInvalidValue;
    // Small matrices that are not quantised must not keep large ones from the one-token kernel.
    auto end = std::find_if_not(weights.begin(), weights.end(), suits_gemv);
    if (in.tokens > 1 || end == weights.begin()) end = weights.end();
    Product product{.in = in, .out = out.data, .out_stride = out.width};
    std::copy(weights.begin(), end, product.matrices);
    const cudaError_t status = launch_product(context, product, norm);
    if (status != cudaSuccess || end == weights.end()) return status;
    for (const WeightMatrix& matrix : product.matrices) out.data += matrix.rows;
    return project(context, in, {end, weights.end()}, out, norm);
}

cudaError_t project_add(const LaunchContext& context, Operand in, const WeightMatrix& weights,
                        Activations sum) {
    return launch_product(context, {in, {weights}, nullptr, Epilogue::Add, sum.data, sum.width});
}

cudaError_t project_gated(const LaunchContext& context, Operand in, const WeightMatrix& gate,
                          const WeightMatrix& up, Activation activation, Operand out,
                          const Normalization& norm) {
    const Product product{.in = in,
                          .matrices = {gate},
                          .out = out.data,
                          .out_stride = padded_width(out.width),
                          .activation = activation};
    return launch_gated(context, product, up, norm);
}

}  // namespace spillway::cuda
