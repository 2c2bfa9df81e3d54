// A matrix product as its kernels see it: weights in tiles of 16 rows, and what to do with the sums.
#pragma once

#include "cuda/instructions.cuh"
#include "cuda/launch.h"

namespace spillway::cuda {

inline constexpr int tile_rows = 16;
inline constexpr int max_stacked_matrices = 3;

enum class Epilogue {
    Store,  ///< F32 out = sum
    Add,    ///< F32 out += sum
    Gated,  ///< F16 out = silu(gate sum) * up sum. A tile is 8 rows of each.
    // The same in two steps, for a gate and an up matrix of different formats:
    Gate,      ///< F16 out = silu(sum)
    Multiply,  ///< F16 out *= sum
};

struct Product {
    Operand in;
    WeightMatrix matrices[max_stacked_matrices];  ///< Stacked; unused ones have no rows.
    const uint8_t* up = nullptr;                  ///< For Gated: shaped like matrices[0], the gate.
    Epilogue epilogue = Epilogue::Store;
    void* out = nullptr;
    int out_stride = 0;

    /// The rows of one matrix that a tile covers.
    __host__ __device__ int rows_per_tile() const {
        return epilogue == Epilogue::Gated ? tile_rows / 2 : tile_rows;
    }

    /// A panel is the `tiles` consecutive tiles of one block. None spans two matrices.
    __host__ __device__ int panels(const WeightMatrix& matrix, int tiles) const {
        return ceil_div(matrix.rows, tiles * rows_per_tile());
    }

    int total_panels(int tiles) const {
        int total = 0;
        for (const WeightMatrix& matrix : matrices) total += panels(matrix, tiles);
        return total;
    }
};

/// The rows of one block.
class Panel {
public:
    __device__ Panel(const Product& product, int index, int tiles) : product_(product) {
        int which = 0;
        while (index >= product.panels(product.matrices[which], tiles)) {
            index -= product.panels(product.matrices[which], tiles);
            out_column_ += product.matrices[which++].rows;
        }
        matrix_ = product.matrices[which];
        first_row_ = index * tiles * product.rows_per_tile();
    }

    __device__ const WeightMatrix& matrix() const { return matrix_; }

    /// This quad's row in the upper (0) or lower (1) half of a tile. Past the end of the matrix it
    /// is the last row, whose sums `write` then drops.
    __device__ const uint8_t* row(int tile, int half) const {
        const bool gated = product_.epilogue == Epilogue::Gated;
        const int index = min(upper_row(tile) + (gated ? 0 : 8 * half), matrix_.rows - 1);
        return (gated && half == 1 ? product_.up : matrix_.data) + index * matrix_.row_bytes;
    }

    /// Writes this lane's part of a tile's sums for eight tokens.
    template <Epilogue Kind>
    __device__ void write(int tile, int first_token, const float (&sums)[4]) const {
        const int row = upper_row(tile);
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            const int token = first_token + 2 * lane_in_quad() + i;
            if (token >= product_.in.tokens || row >= matrix_.rows) continue;
            const size_t at = static_cast<size_t>(token) * product_.out_stride + out_column_ + row;
            if constexpr (Kind == Epilogue::Gated) {
                static_cast<__half*>(product_.out)[at] = to_half(silu(sums[i]) * sums[2 + i]);
            } else {
                write_one<Kind>(at, sums[i]);
                if (row + 8 < matrix_.rows) write_one<Kind>(at + 8, sums[2 + i]);
            }
        }
    }

private:
    __device__ int upper_row(int tile) const {
        return first_row_ + tile * product_.rows_per_tile() + quad();
    }

    __device__ static float silu(float x) { return __fdividef(x, 1.0F + __expf(-x)); }

    template <Epilogue Kind>
    __device__ void write_one(size_t at, float sum) const {
        auto* floats = static_cast<float*>(product_.out);
        auto* halves = static_cast<__half*>(product_.out);
        if constexpr (Kind == Epilogue::Store) floats[at] = sum;
        // Each element has one writer. The atomic only spares it the wait for a load.
        if constexpr (Kind == Epilogue::Add) atomicAdd(floats + at, sum);
        if constexpr (Kind == Epilogue::Gate) halves[at] = to_half(silu(sum));
        if constexpr (Kind == Epilogue::Multiply) halves[at] = to_half(__half2float(halves[at]) * sum);
    }

    const Product& product_;
    WeightMatrix matrix_;
    int first_row_ = 0;
    int out_column_ = 0;
};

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

/// For up to eight tokens.
cudaError_t launch_gemv(const LaunchContext& context, const Product& product);
/// For any number of tokens, in tiles of 16, 64 or 128.
cudaError_t launch_gemm_16(const LaunchContext& context, const Product& product);
cudaError_t launch_gemm_64(const LaunchContext& context, const Product& product);
cudaError_t launch_gemm_128(const LaunchContext& context, const Product& product);

}  // namespace spillway::cuda
