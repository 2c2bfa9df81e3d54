#pragma once

#include "quant/codebook.h"

namespace spillway::quant {

/// f16 unit for scales | 32 x 16 bits: nine of entry number and seven signs | a nibble of scale for
/// each slice.
struct IQ2_XS {
    static constexpr WeightType type{17};
    static constexpr const char* name = "IQ2_XS";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 74;
    static constexpr int zero = 128;
    static constexpr uint64_t levels = iq2_levels;
    static constexpr auto codebook() { return codebook_of_levels(iq2_xs_digits, iq2_places); }

    SPILLWAY_PORTABLE static Picks pick(const uint8_t* block, SliceIndex index,
                                        const uint32_t* entries) {
        const uint32_t step = (*(index >> 1).in(block + 66, 1) >> (4 * (index & 1))) & 15;
        Picks picks{{}, odd_multiple(load_half(block) / 8, step)};
        for (int i = 0; i < 2; ++i) {
            const uint32_t bits = load_u16(index.in(block + 2 + 2 * i, 4));
            picks.nibbles[i] = pick_negatives(entries[bits & 511], bits >> 9);
        }
        return picks;
    }
};

}  // namespace spillway::quant
