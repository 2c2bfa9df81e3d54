#pragma once

#include "quant/k_header.h"

namespace spillway::quant {

/// 16-byte header | 4 x 32 bytes, each with one group of 32 weights in its low nibbles and the
/// next in its high ones.
struct Q4_K {
    static constexpr WeightType type{12};
    static constexpr const char* name = "Q4_K";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 144;
    static constexpr int zero = 0;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const SliceIndex group = index >> 1;
        const Words nibbles = load_words<16>(block + 16 + 32 * (group >> 1) + 16 * (index & 1));
        return scale_by_k_header(bit_field<4>(nibbles, 4 * (group & 1)), block, group);
    }
};

}  // namespace spillway::quant
