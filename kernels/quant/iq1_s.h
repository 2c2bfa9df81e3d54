#pragma once

#include "quant/codebook.h"

namespace spillway::quant {

/// f16 unit for scales | the low bytes of 32 entry numbers | for each group of 32 weights, 16 bits:
/// three high bits for each of its entries, three of scale, and whether its levels shift down.
struct IQ1_S {
    static constexpr WeightType type{19};
    static constexpr const char* name = "IQ1_S";
    static constexpr int block_weights = 256;
    static constexpr int block_bytes = 50;
    static constexpr int zero = 9;
    static constexpr auto codebook() { return codebook_of_levels(iq1_s_digits, iq1_places); }

    SPILLWAY_PORTABLE static Slice unpack(const uint8_t* block, SliceIndex index,
                                          const uint32_t* entries) {
        const uint32_t group = load_u16((index >> 1).in(block + 34, 2));
        const uint32_t low = load_u16(index.in(block + 2, 2));
        Slice slice{{}, odd_multiple(load_half(block) / 8, (group >> 12) & 7), 0};
        for (int i = 0; i < 2; ++i) {
            // The high bits for the group's first slice go to byte 0, and for its second to byte 3.
            const uint32_t high = (group * 0x40001U >> 3 * i) & 0x07000007U;
            unpack_iq1_entry(entries[entry_number(low, i, high, 3 * (index & 1))], group >= 0x8000,
                             &slice.quants.word[2 * i]);
        }
        return slice;
    }
};

}  // namespace spillway::quant
