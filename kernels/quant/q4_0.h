#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// f16 scale | 16 bytes: weights 0-15 in the low nibbles, 16-31 in the high ones.
struct Q4_0 {
    static constexpr WeightType type{2};
    static constexpr const char* name = "Q4_0";
    static constexpr int block_weights = 32;
    static constexpr int block_bytes = 18;
    static constexpr int zero = 8;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        return {bit_field<4>(load_words<2>(block + 2), 4 * index), load_half(block), 0};
    }
};

}  // namespace spillway::quant
