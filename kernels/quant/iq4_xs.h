#pragma once

#include "quant/levels.h"

namespace spillway::quant {

/// f16 unit for scales | the 8 group scales plus 32, as 2 bytes of high bit pairs and 4 of low
/// nibbles | 8 x 16 bytes of nibbles, as in IQ4_NL.
struct IQ4_XS {
    static constexpr WeightType type{23};
    static constexpr const char* name = "IQ4_XS";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 136;
    static constexpr int zero = 128;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const SliceIndex group = index >> 1;
        const Words indices = bit_field<4>(load_words<4>(block + 8 + 16 * group), 4 * (index & 1));
        const int scale_low = (block[4 + (group >> 1)] >> (4 * (group & 1))) & 15;
        const int scale_high = (load_u16(block + 2) >> (2 * group)) & 3;
        return {look_up_levels(iq4_levels(), indices),
                load_half(block) * static_cast<float>(16 * scale_high + scale_low - 32), 0};
    }
};

}  // namespace spillway::quant
