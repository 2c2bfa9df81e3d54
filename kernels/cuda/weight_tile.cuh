// How weights reach the tensor cores: decoded from shared memory straight into registers, as F16.
//
// A sum does not care about the order of its terms. So each lane decodes 16 consecutive weights,
// whatever columns the hardware believes they are, and pairs them with the same 16 activations.
#pragma once

#include <algorithm>
#include <type_traits>

#include "cuda/panel.cuh"
#include "cuda/staging.cuh"

namespace spillway::cuda {

/// The four lanes of a quad decode a slice each.
inline constexpr int step_columns = 4 * quant::slice_weights;

/// The slice that a lane decodes in one of a stage's `Steps`, counted from the stage's `first`.
/// Those of one lane share as many of their bytes as can be.
template <class Format, int Steps>
__device__ __forceinline__ quant::SliceIndex slice_of_step(int step, int first = 0) {
    const int lane = lane_in_quad();
    if constexpr (std::is_same_v<Format, quant::Q6_K> && Steps == 4)
        return {lane / 2 * 8 + lane % 2, first + 2 * step};
    if constexpr (std::is_same_v<Format, quant::Q6_K> && Steps == 2)
        return {lane, first + 4 * step};
    return {Steps * lane, first + step};
}

/// sums += weights * activations over one step, for a tile and eight tokens. `activations` holds
/// the first or second eight of the lane's sixteen.
__device__ __forceinline__ void multiply_half_step(float (&sums)[4], const Halves (&weights)[2],
                                                   int part, const uint4& activations) {
    const uint32_t* upper = weights[0].pair + 4 * part;
    const uint32_t* lower = weights[1].pair + 4 * part;
    mma(sums, upper[0], lower[0], upper[1], lower[1], activations.x, activations.y);
    mma(sums, upper[2], lower[2], upper[3], lower[3], activations.z, activations.w);
}

/// Where a token's chunk of eight activations lies in its staged row. The shuffle keeps the reads
/// in multiply_step free of bank conflicts.
__device__ inline int staged_chunk(int chunk, int token) {
    return chunk ^ ((chunk >> 2) & 6) ^ (token & 1);
}

template <int Columns, int Tiles, int Octets>
__device__ __forceinline__ void multiply_step(float (&sums)[Tiles][Octets][4],
                                              const Halves (&weights)[Tiles][2], const uint4* stage,
                                              int slice) {
    constexpr int row_chunks = Columns / 8;
#pragma unroll
    for (int part = 0; part < 2; ++part) {
        const uint4* chunk = stage + quad() * row_chunks + staged_chunk(2 * slice + part, quad());
#pragma unroll
        for (int octet = 0; octet < Octets; ++octet) {
            const uint4 activations = chunk[8 * octet * row_chunks];
#pragma unroll
            for (int tile = 0; tile < Tiles; ++tile) {
                multiply_half_step(sums[tile][octet], weights[tile], part, activations);
            }
        }
    }
}

/// How many weights of a row are staged at once: 256, or fewer if that takes more bytes than a
/// block of Q6_K and the format allows it.
template <class Format>
inline constexpr int span_columns = [] {
    int columns = 256;
    while (columns > std::max(step_columns, Format::block_weights) &&
           columns / Format::block_weights * Format::block_bytes > quant::Q6_K::block_bytes)
        columns /= 2;
    return columns;
}();

template <class Format>
struct Span : Stretch<Format, span_columns<Format>> {
    /// An odd number of chunks spreads the rows over the banks.
    static constexpr int pitch = 16 * (Span::chunks | 1);
    static constexpr int tile_bytes = tile_rows * pitch;
};

/// One warp's tile. Each quad stages, and then decodes, its own two rows.
template <class Format>
class WeightTile {
public:
    using Layout = Span<Format>;

    __device__ WeightTile() {}
    __device__ WeightTile(const Panel& panel, int tile)
        : rows_{panel.row(tile, 0), panel.row(tile, 1)},
          row_bytes_(static_cast<int>(panel.matrix().row_bytes)) {}

    /// Starts to copy a span into `stage`. What lies past the row's end arrives as zero bytes,
    /// which every format decodes as zero weights.
    template <bool ThroughL1, bool Once>
    __device__ __forceinline__ void fetch(uint8_t* stage, int span) const {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const int start = span * Layout::bytes -
                              Layout::skew(rows_[half], span * Layout::bytes) + 16 * lane_in_quad();
            uint32_t to = shared_address(staged_row(stage, half)) + 16 * lane_in_quad();
            const uint8_t* from = rows_[half] + start;
            settle_addresses(to, from);
#pragma unroll
            for (int chunk = 0; chunk < Layout::chunks; chunk += 4) {
                if (chunk + lane_in_quad() >= Layout::chunks) continue;
                // A span that is one block ends within its row, and what follows it is never
                // decoded.
                const int left = row_bytes_ - start - 16 * chunk;
                if constexpr (Format::block_weights == Layout::columns) {
                    if (!Layout::aligned && left <= 0) continue;
                    if constexpr (Once) {
                        copy_async_once<ThroughL1>(to + 16 * chunk, from + 16 * chunk);
                    } else {
                        copy_async<ThroughL1>(to + 16 * chunk, from + 16 * chunk);
                    }
                } else {
                    copy_async<ThroughL1>(to + 16 * chunk, from + 16 * chunk,
                                          max(0, min(16, left)));
                }
            }
        }
    }

    /// Brings a span as far as the L2 cache.
    __device__ __forceinline__ void prefetch(int span) const {
        const int at =
            min(row_bytes_ - 1, span * Layout::bytes +
                                    min(Layout::bytes - 1, prefetch_line_bytes * lane_in_quad()));
        prefetch_to_l2(rows_[0] + at);
        prefetch_to_l2(rows_[1] + at);
    }

    __device__ __forceinline__ void decode(uint8_t* stage, int span, quant::SliceIndex slice,
                                           const uint32_t* codebook, Halves (&weights)[2]) const {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const int skew = Layout::skew(rows_[half], span * Layout::bytes);
            weights[half] = decode_slice<Format>(staged_row(stage, half) + skew, slice, codebook);
        }
    }

private:
    __device__ static uint8_t* staged_row(uint8_t* stage, int half) {
        return stage + (8 * half + quad()) * Layout::pitch;
    }

    const uint8_t* rows_[2];
    int row_bytes_;
};

/// The largest `measure(Format{})` among a product's matrices.
template <class Measure>
int max_over_formats(const Product& product, Measure measure) {
    int largest = 0;
    for (const WeightMatrix& matrix : product.matrices) {
        if (matrix.rows == 0) continue;
        quant::Formats::for_each([&]<class Format>(Format format) {
            if (Format::type == matrix.type) largest = std::max(largest, measure(format));
        });
    }
    return largest;
}

}  // namespace spillway::cuda
