// Picks the kernel for a matrix product.
#include <algorithm>

#include "cuda/product.cuh"

namespace spillway::cuda {
namespace {

cudaError_t launch(const LaunchContext& context, const Product& product,
                   const Normalization& norm = {}) {
    if (suits_gemv(product)) return launch_gemv(context, product, norm);
    if (norm.weight != nullptr) {
        if (const cudaError_t status =
                normalize(context, norm.in, norm.weight, norm.epsilon, norm.out))
            return status;
    }
    const int tokens = product.in.tokens;
    if (tokens <= 32) return launch_gemm_16(context, product);
    if (tokens <= 64) return launch_gemm_64(context, product);
    return launch_gemm_128(context, product);
}

}  // namespace

cudaError_t project(const LaunchContext& context, Operand in, std::span<const WeightMatrix> weights,
                    Activations out, const Normalization& norm) {
    if (weights.size() > max_stacked_matrices) return cudaErrorInvalidValue;
    Product product{.in = in, .out = out.data, .out_stride = out.width};
    std::copy(weights.begin(), weights.end(), product.matrices);
    return launch(context, product, norm);
}

cudaError_t project_add(const LaunchContext& context, Operand in, const WeightMatrix& weights,
                        Activations sum) {
    return launch(context, {in, {weights}, nullptr, Epilogue::Add, sum.data, sum.width});
}

cudaError_t project_gated(const LaunchContext& context, Operand in, const WeightMatrix& gate,
                          const WeightMatrix& up, Activation activation, Operand out,
                          const Normalization& norm) {
    const int stride = padded_width(out.width);
    if (gate.type == up.type) {
        return launch(context, {in, {gate}, up.data, Epilogue::Gated, out.data, stride, activation},
                      norm);
    }
    const cudaError_t status =
        launch(context, {in, {gate}, nullptr, Epilogue::Gate, out.data, stride, activation}, norm);
    if (status != cudaSuccess) return status;
    return launch(context, {in, {up}, nullptr, Epilogue::Multiply, out.data, stride}, norm);
}

}  // namespace spillway::cuda
