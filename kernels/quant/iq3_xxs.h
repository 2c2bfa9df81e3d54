#pragma once

#include "quant/codebook.h"

namespace spillway::quant {

/// f16 unit for scales | 64 entry numbers | for each group of 32 weights, 32 bits: seven signs for
/// each two entries, and four bits of scale.
struct IQ3_XXS {
    static constexpr WeightType type{18};
    static constexpr const char* name = "IQ3_XXS";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 98;
    static constexpr int zero = 128;
    static constexpr auto codebook() {
        return codebook_of_magnitudes(iq3_xxs_digits, {4, 12, 20, 28, 36, 44, 52, 62});
    }

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index,
                                          const uint32_t* entries) {
        const uint32_t bits = load_u32<2>(block + 66 + 4 * (index >> 1));
        Slice slice{{}, odd_multiple(load_half(block) / 4, bits >> 28), 0};
        for (int i = 0; i < 4; ++i) {
            const uint32_t signs = complete_signs(bits >> (14 * (index & 1) + 7 * (i / 2)));
            slice.quants.word[i] =
                negate_bytes(entries[block[2 + 4 * index + i]], signs >> (4 * (i % 2)));
        }
        return slice;
    }
};

}  // namespace spillway::quant
