#pragma once

#include "quant/levels.h"

namespace spillway::quant {

/// An exponent byte | 16 bytes of nibbles, ordered as in Q4_0, each a 4-bit float (E2M1 of the Open
/// Compute Project's microscaling formats).
struct MXFP4 {
    static constexpr WeightType type{39};
    static constexpr const char* name = "MXFP4";
    static constexpr int block_weights = 32;
    static constexpr int block_bytes = 17;
    static constexpr int zero = 128;

    /// Twice those floats, as signed bytes: 0, 1, 2, 3, 4, 6, 8, 12, and their negatives.
    SPILLWAY_PORTABLE static Words doubled_floats() {
        return {{0x03020100U, 0x0c080604U, 0xfdfeff00U, 0xf4f8fafcU}};
    }

    /// 2^(exponent - 128), of which the two smallest are subnormal.
    SPILLWAY_PORTABLE static float scale(uint32_t exponent) {
        return float_from_bits(exponent < 2 ? 0x00200000U << exponent : (exponent - 1) << 23);
    }

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index) {
        const Words indices = bit_field<4>(load_words<1>(block + 1), 4 * index);
        return {look_up_levels(doubled_floats(), indices), scale(block[0]), 0};
    }
};

}  // namespace spillway::quant
