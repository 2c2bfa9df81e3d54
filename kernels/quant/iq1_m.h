#pragma once

#include "quant/codebook.h"

namespace spillway::quant {

/// The low bytes of 32 entry numbers | a nibble for each: three high bits, and whether its levels
/// shift down | 4 x 16 bits: three of scale for each of four slices, and a nibble of the f16 unit.
struct IQ1_M {
    static constexpr WeightType type{29};
    static constexpr const char* name = "IQ1_M";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 56;
    static constexpr int zero = 9;
    static constexpr auto codebook() { return codebook_of_levels(iq1_s_digits, iq1_places); }

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index,
                                          const uint32_t* entries) {
        // Each multiplication brings two nibbles of the unit together, in its top byte.
        const uint32_t low = (load_u32<4>(block + 48) & 0xf000f000U) * 0x1001U;
        const uint32_t high = (load_u32<4>(block + 52) & 0xf000f000U) * 0x1001U;
        const float unit = half_to_float(static_cast<uint16_t>(pick_bytes(low, high, 0x73)));
        const uint32_t steps = load_u16((index >> 2).in(block + 48, 2));
        const uint32_t numbers = load_u32<4>((index >> 1).in(block, 4));
        const uint32_t nibbles = load_u32<4>((index >> 2).in(block + 32, 4));
        Slice slice{{}, odd_multiple(unit / 8, (steps >> (3 * (index & 3))) & 7), 0};
        for (int i = 0; i < 2; ++i) {
            const uint32_t number = entry_number(numbers, 2 * (index & 1) + i,
                                                 (nibbles >> 4 * i) & 0x07070707U, index & 3);
            unpack_iq1_entry(entries[number], (nibbles & 8U << (8 * (index & 3) + 4 * i)) != 0,
                             &slice.quants.word[2 * i]);
        }
        return slice;
    }
};

}  // namespace spillway::quant
