#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// Applies the header of a Q4_K or Q5_K block to quants of one of its eight groups.
///
/// The header is an f16 unit for scales, an f16 unit for mins, and three words of 6-bit
/// multipliers. The first two words hold scales and mins 0-3 in the low bits of their bytes.
/// Those of groups 4-7 take a nibble of the third word and the spare top bits of the first two.
SPILLWAY_PORTABLE Slice scale_by_k_header(const Words& quants, const uint8_t* block,
                                          SliceIndex group) {
    const Words header = load_words<16>(block);
    const auto [units, scales, mins, nibbles] = header.word;
    // By masks, since a branch would keep neighbouring slices from sharing this work on the GPU.
    const int late = group >> 2;
    const uint32_t if_late = 0U - late;
    const auto multipliers = [if_late](uint32_t early, uint32_t low_nibbles) {
        const uint32_t joined = (low_nibbles & 0x0f0f0f0fU) | ((early >> 2) & 0xf0f0f0f0U);
        return (joined & if_late) | (early & ~if_late);
    };
    const uint32_t scale = multipliers(scales, nibbles);
    const uint32_t min = multipliers(mins, nibbles >> 4);
    const int shift = 8 * (group & 3);
    return {quants,
            half_to_float(static_cast<uint16_t>(units)) * static_cast<float>((scale >> shift) & 63),
            half_to_float(static_cast<uint16_t>(units >> 16)) *
                static_cast<float>((min >> shift) & 63)};
}

}  // namespace spillway::quant
