// A matrix product as its kernels see it: the weights, and what to do with the sums.
#pragma once

#include "cuda/grid.cuh"
#include "cuda/operand.cuh"

namespace spillway::cuda {

inline constexpr int max_stacked_matrices = 4;

enum class Epilogue {
    Store,  ///< F32 out = sum
    Add,    ///< F32 out += sum
    Gated,  ///< F16 out = activation(gate sum) * up sum.
    // The same in two steps, for a gate and an up matrix of different formats:
    Gate,      ///< F16 out = activation(sum)
    Multiply,  ///< F16 out *= sum
};

__host__ __device__ constexpr bool writes_operand(Epilogue kind) {
    return kind != Epilogue::Store && kind != Epilogue::Add;
}

/// Input rows, sorted by expert, that one block takes. The expert's last ends at `end`.
struct ExpertRun {
    int32_t expert = 0;
    int32_t first = 0;
    int32_t end = 0;
};

/// Makes a product many, each with an expert's weights. A matrix's `data` is then its offset from
/// the expert's address in `table`, and a part whose address is null is left out.
struct ExpertParts {
    const uint8_t* const* table = nullptr;
    int count = 0;

    // Either a part is a choice, and fills the output row of that number:
    const int32_t* choices = nullptr;
    int choices_per_input = 1;

    // Or it is a run, and input row i fills output row out_rows[i], or else i.
    const ExpertRun* runs = nullptr;
    int run_length = 0;
    const int32_t* out_rows = nullptr;
};

struct Product {
    Operand in;
    WeightMatrix matrices[max_stacked_matrices];  ///< Stacked; unused ones have no rows.
    const uint8_t* up = nullptr;                  ///< For Gated: shaped like matrices[0], the gate.
    Epilogue epilogue = Epilogue::Store;
    void* out = nullptr;
    int out_stride = 0;
    Activation activation;
    ExpertParts experts;
    GateShaping shaping;  ///< Only with experts.
    float up_scale = 1;
};

/// Where a matrix lies; `expert` is null in a dense product.
__device__ inline const uint8_t* within(const uint8_t* expert, const uint8_t* offset) {
    return offset + reinterpret_cast<uintptr_t>(expert);
}

__device__ inline float activate(const Activation& activation, float x) {
    return __fdividef(x, 1.0F + __expf(-activation.argument(x)));
}

/// Where a lane's sum goes.
struct Output {
    const uint8_t* expert;
    int row;    ///< Of the matrix.
    int rows;   ///< The matrix's, or 0 if the lane has no token.
    size_t at;  ///< In `Product::out`.
};

/// What an operand gets for a sum. `up` counts only in a gated product.
template <Epilogue Kind>
__device__ __forceinline__ float hidden_value(const Product& product, const Output& to, float sum,
                                              float up) {
    if (const GateShaping& shaping = product.shaping; to.expert != nullptr && shaping.is_set()) {
        sum = Kind == Epilogue::Multiply ? shaping.up(to.expert, to.row, sum)
                                         : shaping.gate(to.expert, to.row, sum);
        if constexpr (Kind == Epilogue::Gated) up = shaping.up(to.expert, to.row, up);
    }
    if constexpr (Kind == Epilogue::Multiply)
        return load_operand(static_cast<const __half*>(product.out), to.at) * sum;
    return activate(product.activation, sum) * (Kind == Epilogue::Gated ? up : 1);
}

/// A whole warp calls this together, with neighbouring rows in lanes `lane_step` apart.
template <Epilogue Kind>
__device__ __forceinline__ void write_output(const Product& product, const Output& to,
                                             int lane_step, float sum, float up = 0) {
    if constexpr (writes_operand(Kind)) {
        const __half half =
            to_operand(to.row < to.rows ? hidden_value<Kind>(product, to, sum, up) : 0, lane_step);
        if (to.row < padded_width(to.rows)) static_cast<__half*>(product.out)[to.at] = half;
    } else if (to.row < to.rows) {
        float* out = static_cast<float*>(product.out) + to.at;
        if constexpr (Kind == Epilogue::Store) *out = sum;
        // Each element has one writer. The atomic only spares it the wait for a load.
        if constexpr (Kind == Epilogue::Add) atomicAdd(out, sum);
    }
}

/// Calls `body.template operator()<kind>()`.
template <class Body>
__device__ __forceinline__ void with_epilogue(Epilogue kind, Body&& body) {
    switch (kind) {
        case Epilogue::Store:
            return body.template operator()<Epilogue::Store>();
        case Epilogue::Add:
            return body.template operator()<Epilogue::Add>();
        case Epilogue::Gated:
            return body.template operator()<Epilogue::Gated>();
        case Epilogue::Gate:
            return body.template operator()<Epilogue::Gate>();
        case Epilogue::Multiply:
            return body.template operator()<Epilogue::Multiply>();
    }
}

/// Picks one of the kernels below.
cudaError_t launch_product(const LaunchContext& context, const Product& product,
                           const Normalization& norm = {});
/// The same for a gate, which `product` has as its matrix, and `up`.
cudaError_t launch_gated(const LaunchContext& context, Product product, const WeightMatrix& up,
                         const Normalization& norm = {});

bool suits_gemv(const WeightMatrix& matrix);
/// For one token. With a `norm`, it reads that one's input and leaves the product's own untouched.
cudaError_t launch_gemv(const LaunchContext& context, const Product& product,
                        const Normalization& norm = {});
/// For any number of tokens, in tiles of 16, 32, 64 or 128.
cudaError_t launch_gemm_16(const LaunchContext& context, const Product& product);
cudaError_t launch_gemm_32(const LaunchContext& context, const Product& product);
cudaError_t launch_gemm_64(const LaunchContext& context, const Product& product);
cudaError_t launch_gemm_128(const LaunchContext& context, const Product& product);

}  // namespace spillway::cuda
