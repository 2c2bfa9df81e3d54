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
    static constexpr int chunks =
        aligned ? bytes / 16 : ceil_div(bytes + 14 + Format::block_bytes % 2, 16);

    __device__ static int skew(const uint8_t* row, int start_byte) {
        if constexpr (aligned) return 0;
        constexpr uint32_t mask = 16 - (Format::block_bytes & -Format::block_bytes);
        return static_cast<int>(
            (static_cast<uint32_t>(reinterpret_cast<uintptr_t>(row)) + start_byte) & mask);
    }
};

template <unsigned Power>
inline constexpr int log2_of = std::countr_zero(Power);

template <class Format>
static __device__ const auto device_codebook = quant::codebook_of<Format>;

template <class Format>
inline constexpr int codebook_bytes = 0;
template <quant::HasCodebook Format>
inline constexpr int codebook_bytes<Format> = sizeof(decltype(Format::codebook()));

/// The whole block starts to copy a format's codebook, if it has one, to shared memory.
template <class Format>
__device__ __forceinline__ void fetch_codebook([[maybe_unused]] uint32_t* entries) {
    if constexpr (quant::HasCodebook<Format>) {
#pragma unroll 1
        for (int at = 4 * threadIdx.x; at < codebook_bytes<Format> / 4; at += 4 * blockDim.x)
            copy_async(entries + at, device_codebook<Format>.entries + at);
    }
}

/// `slice` counts from the start of a staged stretch.
template <class Format, bool Interleaved = false>
__device__ __forceinline__ quant::Slice unpack_slice(const uint8_t* stretch,
                                                     quant::SliceIndex slice,
                                                     const uint32_t* codebook) {
    constexpr int per_block = Format::block_weights / quant::slice_weights;
    return quant::unpack<Format, Interleaved>(
        stretch + (slice >> log2_of<per_block>)*Format::block_bytes, slice & (per_block - 1),
        codebook);
}

/// Sixteen F16 numbers.
struct Halves {
    uint32_t pair[8];
};

/// The same as F16 numbers, for any format.
template <class Format>
__device__ __forceinline__ Halves
decode_slice(const uint8_t* first, quant::SliceIndex slice,
             [[maybe_unused]] const uint32_t* codebook = nullptr) {
    Halves result;
    if constexpr (quant::is_quantized<Format>) {
        const quant::Slice unpacked = unpack_slice<Format>(first, slice, codebook);
        // 0x64 above a byte b is the F16 number 1024 + b.
        const __half2 bias = __float2half2_rn(1024.0F + Format::zero);
        const __half2 factors = __floats2half2_rn(unpacked.scale, -unpacked.min);
        const __half2 scale = __low2half2(factors);
        const __half2 offset = __high2half2(factors);
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const uint32_t biased =
                __byte_perm(unpacked.quants.word[i / 2], 0x64646464U, i % 2 == 0 ? 0x4140 : 0x4342);
            result.pair[i] = as_word(__hfma2(__hsub2(as_pair(biased), bias), scale, offset));
        }
    } else {
        const uint8_t* weights = first + slice * quant::slice_weights * Format::block_bytes;
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const uint8_t* pair = weights + 2 * i * Format::block_bytes;
            result.pair[i] = as_word(
                __floats2half2_rn(Format::value(pair), Format::value(pair + Format::block_bytes)));
        }
    }
    return result;
}

}  // namespace spillway::cuda
