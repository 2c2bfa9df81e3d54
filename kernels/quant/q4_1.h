#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// f16 scale | f16 lowest weight | 16 bytes of nibbles, ordered as in Q4_0.
struct Q4_1 {
    static constexpr WeightType type{3};
    static constexpr const char* name = "Q4_1";
    static constexpr int block_weights = 32;
    static constexpr int block_bytes = 20;
    static constexpr int zero = 0;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        return {bit_field<4>(load_words<4>(block + 4), 4 * index), load_half(block),
                -load_half(block + 2)};
    }
};

}  // namespace spillway::quant
