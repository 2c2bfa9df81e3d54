#pragma once

#include "quant/codebook.h"

namespace spillway::quant {

/// f16 unit for scales | the low bytes of 64 entry numbers | their 64 high bits | 256 signs | a
/// nibble of scale for each group of 32 weights.
struct IQ3_S {
    static constexpr WeightType type{21};
    static constexpr const char* name = "IQ3_S";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 110;
    static constexpr int zero = 128;
    static constexpr auto codebook() {
        return codebook_of_magnitudes(iq3_s_digits, {1, 3, 5, 7, 9, 11, 13, 15});
    }

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index,
                                          const uint32_t* entries) {
        const SliceIndex group = index >> 1;
        const uint32_t step = (block[106 + (group >> 1)] >> (4 * (group & 1))) & 15;
        const uint32_t signs = load_u16(block + 74 + 2 * index);
        Slice slice{{}, odd_multiple(load_half(block), step), 0};
        for (int i = 0; i < 4; ++i) {
            const uint32_t high = (block[66 + group] >> (4 * (index & 1) + i)) & 1;
            slice.quants.word[i] =
                negate_bytes(entries[256 * high + block[2 + 4 * index + i]], signs >> (4 * i));
        }
        return slice;
    }
};

}  // namespace spillway::quant
