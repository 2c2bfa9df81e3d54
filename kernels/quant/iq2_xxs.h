#pragma once

#include "quant/codebook.h"

namespace spillway::quant {

/// f16 unit for scales | for each group of 32 weights, four entry numbers and then 32 bits: seven
/// signs for each entry, and four bits of scale.
struct IQ2_XXS {
    static constexpr WeightType type{16};
    static constexpr const char* name = "IQ2_XXS";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 66;
    static constexpr int zero = 128;
    static constexpr uint64_t levels = iq2_levels;
    static constexpr auto codebook() { return codebook_of_levels(iq2_xxs_digits, iq2_places); }

    SPILLWAY_PORTABLE static Picks pick(const uint8_t* block, SliceIndex index,
                                        const uint32_t* entries) {
        const uint8_t* group = (index >> 1).in(block + 2, 8);
        const uint32_t bits = load_u32<2>(group + 4);
        Picks picks{{}, odd_multiple(load_half(block) / 8, bits >> 28)};
        for (int i = 0; i < 2; ++i) {
            const int run = 2 * (index & 1) + i;
            picks.nibbles[i] = pick_negatives(entries[group[run]], bits >> (7 * run));
        }
        return picks;
    }
};

}  // namespace spillway::quant
