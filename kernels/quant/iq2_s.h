#pragma once

#include "quant/codebook.h"

namespace spillway::quant {

/// f16 unit for scales | the low bytes of 32 entry numbers | 256 signs | two high bits for each
/// entry | a nibble of scale for each slice.
struct IQ2_S {
    static constexpr WeightType type{22};
    static constexpr const char* name = "IQ2_S";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 82;
    static constexpr int zero = 128;
    static constexpr uint64_t levels = iq2_levels;
    static constexpr auto codebook() { return codebook_of_levels(iq2_s_digits, iq2_places); }

    SPILLWAY_PORTABLE static Picks pick(const uint8_t* block, SliceIndex index,
                                        const uint32_t* entries) {
        const int shift = 4 * (index & 1);
        const uint32_t signs = load_u16(index.in(block + 34, 2));
        Picks picks{
            {},
            odd_multiple(load_half(block) / 8, (*(index >> 1).in(block + 74, 1) >> shift) & 15)};
        for (int i = 0; i < 2; ++i) {
            const uint32_t high = (*(index >> 1).in(block + 66, 1) >> (shift + 2 * i)) & 3;
            picks.nibbles[i] = pick_negatives(entries[256 * high + index.in(block + 2, 2)[i]],
                                              (signs >> (8 * i)) & 127, signs >> (8 * i + 7));
        }
        return picks;
    }
};

}  // namespace spillway::quant
