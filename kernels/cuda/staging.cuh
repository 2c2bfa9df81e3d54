// Weights go to shared memory just as they lie in the file, and are unpacked from there. Wide
// copies then work for every format, however its blocks are aligned.
#pragma once

#include <bit>

#include "cuda/instructions.cuh"
#include "quant/formats.h"

namespace spillway::cuda {

/// What load_words may touch beyond the last staged byte.
inline constexpr int staging_slack_bytes = 16;

/// A part of a row, of `Columns` weights, that starts at a multiple of that.
template <class Format, int Columns>
struct Stretch {
    static constexpr int columns = Columns;
    static constexpr int bytes = Columns / Format::block_weights * Format::block_bytes;
    /// Copies move aligned chunks of 16 bytes, so an unaligned stretch keeps its skew when staged.
    static constexpr bool aligned = Format::block_bytes % 16 == 0;
    static constexpr int chunks = aligned ? bytes / 16 : ceil_div(bytes + 14, 16);

    __device__ static int skew(const uint8_t* row, int start_byte) {
        if constexpr (aligned) return 0;
        constexpr uint32_t mask = 16 - (Format::block_bytes & -Format::block_bytes);
        return static_cast<int>(
            (static_cast<uint32_t>(reinterpret_cast<uintptr_t>(row)) + start_byte) & mask);
    }
};

template <unsigned Power>
inline constexpr int log2_of = std::countr_zero(Power);

/// `slice` counts from the start of a staged stretch.
template <class Format>
__device__ __forceinline__ quant::Slice unpack_slice(const uint8_t* stretch,
                                                     quant::SliceIndex slice) {
    constexpr int per_block = Format::block_weights / quant::slice_weights;
    return Format::unpack(stretch + (slice >> log2_of<per_block>)*Format::block_bytes,
                          slice & (per_block - 1));
}

}  // namespace spillway::cuda
