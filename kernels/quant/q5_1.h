#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// f16 scale | f16 lowest weight | 32 fifth bits | 16 bytes of nibbles, ordered as in Q4_0.
struct Q5_1 {
    static constexpr WeightType type{7};
    static constexpr const char* name = "Q5_1";
    static constexpr int block_weights = 32;
    static constexpr int block_bytes = 24;
    static constexpr int zero = 0;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const Words low = bit_field<4>(load_words<4>(block + 8), 4 * index);
        const Words high = spread_bits(load_u16(block + 4 + 2 * index));
        return {join_bits<4>(low, high), load_half(block), -load_half(block + 2)};
    }
};

}  // namespace spillway::quant
