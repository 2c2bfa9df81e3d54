// How an operand of F16 numbers holds values beyond F16's range.
//
// A row is cut into octets, runs of eight elements. Nearly all are plain F16. An octet with a
// larger value is *wide*: it is divided by the power of two that brings its largest value into
// F16's top binade, and element i gives its lowest bit for bit i of that exponent. Elements in the
// top binade are then marked, by the exponent field that otherwise means infinity or NaN.
//
// So a matmul need not look for wide octets: its sums turn out NaN if it has met one.
#pragma once

#include "quant/slice.h"

namespace spillway {

inline constexpr float max_half = 65504;

struct Octet {
    float value[8];
};

SPILLWAY_PORTABLE bool is_wide(const quant::Words& octet) {
    uint32_t carries = 0;
    for (const uint32_t pair : octet.word) carries |= (pair & 0x7c007c00U) + 0x04000400U;
    return (carries & 0x80008000U) != 0;
}

/// The most that a divided element may be. Marked, the two codes above it remain NaN.
inline constexpr float max_wide_half = 65408;

/// Element `index` of a wide octet, from its F16 bits after the division by 2^exponent.
SPILLWAY_PORTABLE uint16_t mark_wide(uint16_t half, int index, int exponent) {
    const uint32_t mark = (half & 0x7800U) == 0x7800U ? 0x0400U : 0;
    return static_cast<uint16_t>((half & 0xfffeU) | mark | ((exponent >> index) & 1));
}

SPILLWAY_PORTABLE Octet unpack_octet(const quant::Words& octet) {
    const auto half = [&octet](int i) {
        return static_cast<uint16_t>(octet.word[i / 2] >> (16 * (i % 2)));
    };
    Octet result{};
    if (!is_wide(octet)) {
        for (int i = 0; i < 8; ++i) result.value[i] = quant::half_to_float(half(i));
        return result;
    }
    uint32_t exponent = 0;
    for (int i = 0; i < 7; ++i) exponent |= (half(i) & 1U) << i;
    const float scale = quant::float_from_bits((127 + exponent) << 23);
    for (int i = 0; i < 8; ++i) {
        const uint32_t magnitude = half(i) & 0x7fffU;
        const uint32_t mark = magnitude >= 0x7c00U && magnitude < 0x7ffeU ? 0x0400U : 0;
        result.value[i] = quant::half_to_float(static_cast<uint16_t>(half(i) ^ mark)) * scale;
    }
    return result;
}

/// Whole octets, on the host. A card waits for this, so plain ones take a loop that the compiler
/// turns into vector instructions.
inline void unpack_octets(const void* halves, size_t count, float* values) {
    for (size_t at = 0; at < count; at += 8) {
        const quant::Words words =
            quant::load_words<16>(static_cast<const uint8_t*>(halves) + 2 * at);
        if (is_wide(words)) {
            std::memcpy(values + at, unpack_octet(words).value, sizeof(Octet));
            continue;
        }
        uint16_t plain[8];
        std::memcpy(plain, words.word, sizeof plain);
        for (int i = 0; i < 8; ++i) {
            const uint32_t bits = (plain[i] & 0x8000U) << 16 | (plain[i] & 0x7fffU) << 13;
            values[at + i] = quant::float_from_bits(bits) * 0x1p112F;
        }
    }
}

}  // namespace spillway
