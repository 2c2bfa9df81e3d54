// Quants that are not the weights' values, but pick them from a short list of levels.
#pragma once

#include "quant/slice.h"

namespace spillway::quant {

/// The 16 levels that the nibbles of IQ4_NL and IQ4_XS stand for, as signed bytes: -127, -104, -83,
/// -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113. They are part of the format, and are
/// taken from the gguf Python package.
SPILLWAY_PORTABLE Words iq4_levels() {
    return {{0xbfad9881U, 0xf6eaddcfU, 0x26190d01U, 0x71594535U}};
}

/// Byte i is the one of the eight bytes of `low` and `high` that nibble i of `picks` names. Those
/// four nibbles are below 8.
SPILLWAY_PORTABLE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t picks) {
    uint32_t result = 0;
#ifdef __CUDA_ARCH__
    // __byte_perm would spend an instruction on masking `picks`.
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(picks));
#else
    const uint64_t bytes = uint64_t{high} << 32 | low;
    for (int i = 0; i < 4; ++i)
        result |= ((bytes >> (8 * ((picks >> (4 * i)) & 15))) & 0xff) << (8 * i);
#endif
    return result;
}

/// The levels for 16 bytes below 16, with a zero point of 128.
SPILLWAY_PORTABLE Words look_up_levels(const Words& signed_levels, const Words& indices) {
    const Words levels = bias_signed(signed_levels);
    Words result{};
    for (int i = 0; i < 4; ++i) {
        const uint32_t nibbles = pick_bytes(indices.word[i] | (indices.word[i] >> 4), 0, 0x4420);
        const uint32_t if_low = pick_bytes(levels.word[0], levels.word[1], nibbles & 0x7777U);
        const uint32_t if_high = pick_bytes(levels.word[2], levels.word[3], nibbles & 0x7777U);
        result.word[i] = pick_bytes(if_low, if_high, 0x3210U | ((nibbles & 0x8888U) >> 1));
    }
    return result;
}

}  // namespace spillway::quant
