#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// f16 scale | 32 signed bytes.
struct Q8_0 {
    static constexpr WeightType type{8};
    static constexpr const char* name = "Q8_0";
    static constexpr int block_weights = 32;
    static constexpr int block_bytes = 34;
    static constexpr int zero = 128;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        return {bias_signed(load_words<2>(block + 2 + 16 * index)), load_half(block), 0};
    }
};

}  // namespace spillway::quant
