#pragma once

#include "quant/k_header.h"

namespace spillway::quant {

/// 16-byte header | 32 bytes whose bit g is the fifth bit in group g | nibbles as in Q4_K.
struct Q5_K {
    static constexpr WeightType type{13};
    static constexpr const char* name = "Q5_K";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 176;
    static constexpr int zero = 0;

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const SliceIndex group = index >> 1;
        const uint8_t* half = block + 16 * (index & 1);
        const Words low =
            bit_field<4>(load_words<16>(half + 48 + 32 * (group >> 1)), 4 * (group & 1));
        const Words high = bit_field<1>(load_words<16>(half + 16), group);
        return scale_by_k_header(join_bits<4>(low, high), block, group);
    }
};

}  // namespace spillway::quant
