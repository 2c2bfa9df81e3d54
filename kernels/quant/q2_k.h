#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// 16 bytes, each a slice's scale in the low nibble and its min in the high one | 2 x 32 bytes,
/// each with the bit pairs of four groups of 32 weights | f16 unit for scales | f16 unit for mins.
struct Q2_K {
    static constexpr WeightType type{10};
    static constexpr const char* name = "Q2_K";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 84;
    static constexpr int zero = 0;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const Words pairs = load_words<4>(block + 16 + 32 * (index >> 3) + 16 * (index & 1));
        const int multipliers = block[index];
        return {bit_field<2>(pairs, index & 6),
                load_half(block + 80) * static_cast<float>(multipliers & 15),
                load_half(block + 82) * static_cast<float>(multipliers >> 4)};
    }
};

}  // namespace spillway::quant
