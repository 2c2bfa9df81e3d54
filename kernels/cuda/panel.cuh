// How the tiled product divides the rows. A tile is 16 rows, or in a gated product 8 of the gate
// and 8 of the up matrix. A panel is the consecutive tiles of one block; none spans two matrices.
#pragma once

#include "cuda/product.cuh"

namespace spillway::cuda {

inline constexpr int tile_rows = 16;

__host__ __device__ inline int rows_per_tile(const Product& product) {
    return product.epilogue == Epilogue::Gated ? tile_rows / 2 : tile_rows;
}

__host__ __device__ inline int panels_of(const Product& product, const WeightMatrix& matrix,
                                         int tiles) {
    return ceil_div(matrix.rows, tiles * rows_per_tile(product));
}

inline int total_panels(const Product& product, int tiles) {
    int total = 0;
    for (const WeightMatrix& matrix : product.matrices) total += panels_of(product, matrix, tiles);
    return total;
}

/// The input rows of one block, from `first` up to `end` at most, and the expert that they chose.
struct TokenTile {
    int first = 0;
    int end = 0;
    const uint8_t* expert = nullptr;
    const int32_t* out_rows = nullptr;
};

/// The rows of one block.
class Panel {
public:
    __device__ Panel(const Product& product, const TokenTile& tokens, int index, int tiles)
        : product_(product), tokens_(tokens) {
        int which = 0;
        while (index >= panels_of(product, product.matrices[which], tiles)) {
            index -= panels_of(product, product.matrices[which], tiles);
            out_column_ += product.matrices[which++].rows;
        }
        matrix_ = product.matrices[which];
        first_row_ = index * tiles * rows_per_tile(product);
    }

    __device__ const WeightMatrix& matrix() const { return matrix_; }
    __device__ const TokenTile& tokens() const { return tokens_; }

    /// A quad's row in the upper (0) or lower (1) half of a tile. Past the end of the matrix it
    /// is the last row, whose sums `write` then drops.
    __device__ const uint8_t* row(int tile, int half, int of_quad = quad()) const {
        const bool gated = product_.epilogue == Epilogue::Gated;
        const int index = min(upper_row(tile, of_quad) + (gated ? 0 : 8 * half), matrix_.rows - 1);
        return within(tokens_.expert, gated && half == 1 ? product_.up : matrix_.data) +
               index * matrix_.row_bytes;
    }

    /// Writes this lane's part of a tile's sums for eight tokens.
    template <Epilogue Kind>
    __device__ void write(int tile, int octet, const float (&sums)[4]) const {
        const int row = upper_row(tile);
        const float lower_scale = Kind == Epilogue::Gated ? product_.up_scale : matrix_.scale;
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            int token = tokens_.first + 8 * octet + 2 * lane_in_quad() + i;
            const int rows = token < tokens_.end ? matrix_.rows : 0;
            if (tokens_.out_rows != nullptr && rows > 0) token = tokens_.out_rows[token];
            const size_t at = static_cast<size_t>(token) * product_.out_stride + out_column_ + row;
            const float lower = sums[2 + i] * lower_scale;
            write_output<Kind>(product_, {tokens_.expert, row, rows, at}, 4,
                               sums[i] * matrix_.scale, lower);
            if constexpr (Kind != Epilogue::Gated)
                write_output<Kind>(product_, {tokens_.expert, row + 8, rows, at + 8}, 4, lower);
        }
    }

private:
    __device__ int upper_row(int tile, int of_quad = quad()) const {
        return first_row_ + tile * rows_per_tile(product_) + of_quad;
    }

    const Product& product_;
    TokenTile tokens_;
    WeightMatrix matrix_;
    int first_row_ = 0;
    int out_column_ = 0;
};

}  // namespace spillway::cuda
