#pragma once

#include "quant/levels.h"

namespace spillway::quant {

/// f16 scale | 16 bytes of nibbles, ordered as in Q4_0, each the index of a level.
struct IQ4_NL {
    static constexpr WeightType type{20};
    static constexpr const char* name = "IQ4_NL";
    static constexpr int block_weights = 32;
    static constexpr int block_bytes = 18;
    static constexpr int zero = 128;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const Words indices = bit_field<4>(load_words<2>(block + 2), 4 * index);
        return {look_up_levels(iq4_levels(), indices), load_half(block), 0};
    }
};

}  // namespace spillway::quant
