#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// f16 scale | 32 fifth bits | 16 bytes of nibbles, ordered as in Q4_0.
struct Q5_0 {
    static constexpr WeightType type{6};
    static constexpr const char* name = "Q5_0";
    static constexpr int block_weights = 32;
    static constexpr int block_bytes = 22;
    static constexpr int zero = 16;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const Words low = bit_field<4>(load_words<2>(block + 6), 4 * index);
        const Words high = spread_bits(load_u16(block + 2 + 2 * index));
        return {join_bits<4>(low, high), load_half(block), 0};
    }
};

}  // namespace spillway::quant
