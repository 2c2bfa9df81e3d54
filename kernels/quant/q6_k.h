#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// 128 bytes of low nibbles | 64 bytes of high bit pairs | 16 signed slice scales | f16 scale.
/// Each half of the block has 64 of the first and 32 of the second, for four groups of 32 weights.
struct Q6_K {
    static constexpr WeightType type{14};
    static constexpr const char* name = "Q6_K";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 210;
    static constexpr int zero = 32;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const int half = index >> 3;
        const SliceIndex group = (index >> 1) & 3;
        const Words nibbles = load_words<2>(block + 64 * half + 16 * (index & 3));
        const Words pairs = load_words<2>(block + 128 + 32 * half + 16 * (index & 1));
        const auto scale = static_cast<float>(static_cast<int8_t>(block[192 + index]));
        return {
            join_bits<4>(bit_field<4>(nibbles, 4 * (group >> 1)), bit_field<2>(pairs, 2 * group)),
            load_half(block + 208) * scale, 0};
    }
};

}  // namespace spillway::quant
