// How the one-token product shares out its rows and its shared memory.
#pragma once

#include "cuda/gemv_input.cuh"
#include "cuda/product.cuh"

namespace spillway::cuda::gemv {

inline constexpr int max_warps = 16;
inline constexpr int segment_columns = warp_lanes * run_columns;
inline constexpr int max_stages = 3;
inline constexpr int max_partials = 2752;

struct Shared {
    /// Any codebook, then [stage][warp] segments of weights. At first, its end holds the input.
    uint4 rings[max_warps * warp_lanes * sizeof(InputRun) / sizeof(uint4)];
    float partials[max_partials];  ///< [row][segment]
    float warp_squares[max_warps];
};
static_assert(sizeof(Shared) <= max_shared_bytes);

/// Every instruction before and after the loop delays the whole pass, so the host does the
/// divisions.
struct Gemv {
    /// How a matrix is shared out. The first `longer` of its blocks have `extra_rows` more.
    struct Blocks {
        int first;
        int rows;
        int longer;
        int out_column;
    };

    Product product;
    Normalization norm;  ///< Takes the place of the product's input if it has a weight.
    int segments;
    int segment_warps;    ///< So many warps have the same segment.
    int segment_divisor;  ///< 256 / segments, rounded up.
    int extra_rows;
    Blocks blocks[max_stacked_matrices];

    /// Which of its segment's warps this is.
    __device__ int warp_turn() const { return warp_index() * segment_divisor >> 8; }
    __device__ int warp_segment() const { return warp_index() - warp_turn() * segments; }
};

/// A block's rows. In a gated product they alternate between the gate and the up matrix.
struct Share {
    /// `expert` is null in a dense product.
    __device__ Share(const Gemv& job, const uint8_t* expert) {
        const int block = blockIdx.x;
        int which = 0;
#pragma unroll
        for (int i = 1; i < max_stacked_matrices; ++i)
            which += block >= job.blocks[i].first ? 1 : 0;
        const WeightMatrix& matrix = job.product.matrices[which];
        const Gemv::Blocks& blocks = job.blocks[which];
        const int index = block - blocks.first;
        const int first = index * blocks.rows + min(index, blocks.longer) * job.extra_rows;
        gated = job.product.epilogue == Epilogue::Gated ? 1 : 0;
        rows = min(matrix.rows - first, blocks.rows + (index < blocks.longer ? job.extra_rows : 0))
               << gated;
        out_column = blocks.out_column + first;
        type = matrix.type;
        scale = matrix.scale;
        row_bytes = static_cast<int>(matrix.row_bytes);
        even = within(expert, matrix.data) + first * matrix.row_bytes;
        odd = gated != 0 ? within(expert, job.product.up) + first * matrix.row_bytes : even;
    }

    __device__ const uint8_t* row(int index) const {
        return ((index & 1) != 0 ? odd : even) +
               static_cast<uint32_t>((index >> gated) * row_bytes);
    }

    quant::WeightType type;
    float scale;
    const uint8_t* even;
    const uint8_t* odd;
    int row_bytes;
    int gated;
    int rows;
    int out_column;
};

}  // namespace spillway::cuda::gemv
