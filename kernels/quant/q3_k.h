#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// 32 bytes whose bit g is the third bit in group g | 64 bytes of bit pairs, as in Q2_K | the 16
/// slice scales plus 32, as 8 bytes of low nibbles and 4 of high bit pairs | f16 unit for scales.
struct Q3_K {
    static constexpr WeightType type{11};
    static constexpr const char* name = "Q3_K";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 110;
    static constexpr int zero = 4;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const uint8_t* half = block + 16 * (index & 1);
        const Words low = bit_field<2>(load_words<2>(half + 32 + 32 * (index >> 3)), index & 6);
        const Words high = bit_field<1>(load_words<2>(half), index >> 1);
        const int scale_low = (block[96 + (index & 7)] >> (4 * (index >> 3))) & 15;
        const int scale_high = (block[104 + (index & 3)] >> (2 * (index >> 2))) & 3;
        return {join_bits<2>(low, high),
                load_half(block + 108) * static_cast<float>(16 * scale_high + scale_low - 32), 0};
    }
};

}  // namespace spillway::quant
