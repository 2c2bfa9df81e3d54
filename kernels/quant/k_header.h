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
    const bool late = (group >> 2) != 0;
    const uint32_t scale = late ? (nibbles & 0x0f0f0f0fU) | ((scales >> 2) & 0x30303030U) : scales;
    const uint32_t min = late ? ((nibbles >> 4) & 0x0f0f0f0fU) | ((mins >> 2) & 0x30303030U) : mins;
    const int shift = 8 * (group & 3);
    return {quants,
            half_to_float(static_cast<uint16_t>(units)) * static_cast<float>((scale >> shift) & 63),
            half_to_float(static_cast<uint16_t>(units >> 16)) *
                static_cast<float>((min >> shift) & 63)};
}

}  // namespace spillway::quant
