// Formats that store, for each run of eight or four weights, the number of an entry in a codebook.
//
// Such a format has `codebook()`, and takes the entries as a third argument, so that the GPU can
// keep them in shared memory. An entry is one word, since random reads of wider ones are slower.
// In place of `unpack`, the IQ2 formats have eight `levels` and `pick` among those.
#pragma once

#include <cstddef>

#include "quant/codebook_data.h"
#include "quant/levels.h"

namespace spillway::quant {

template <size_t Entries>
struct alignas(16) Codebook {
    uint32_t entries[Entries];
};

template <class Format>
concept HasCodebook = requires {
    Format::codebook();
};
template <class Format>
concept PicksLevels = requires {
    Format::levels;
};

template <class Format>
inline constexpr auto codebook_of = Format::codebook();

/// For entries of eight levels below 3. `place` gives the bit at which each weight's goes.
template <size_t Length>
constexpr Codebook<Length / 4> codebook_of_levels(const char (&digits)[Length],
                                                  const int (&place)[8]) {
    Codebook<Length / 4> book{};
    for (size_t i = 0; i + 1 < Length; ++i) {
        const uint32_t pair = digits[i] <= '9' ? digits[i] - '0' : digits[i] - 'a' + 10;
        book.entries[i / 4] |= (pair >> 2) << place[2 * i % 8] | (pair & 3) << place[2 * i % 8 + 1];
    }
    return book;
}
/// The order of Picks, in which one multiplication spreads the signs.
inline constexpr int iq2_places[] = {0, 8, 16, 24, 4, 12, 20, 28};
/// Eight times the level of each of four weights is then one mask away, and of the rest one shift.
inline constexpr int iq1_places[] = {3, 11, 19, 27, 1, 9, 17, 25};

/// An entry's byte i is 128 plus the magnitude of its weight i.
template <size_t Length>
constexpr Codebook<Length / 4> codebook_of_magnitudes(const char (&digits)[Length],
                                                      const uint32_t (&magnitudes)[8]) {
    Codebook<Length / 4> book{};
    for (size_t i = 0; i + 1 < Length; ++i)
        book.entries[i / 4] |= (128 + magnitudes[digits[i] - '0']) << (8 * (i % 4));
    return book;
}

/// An IQ1 weight is -1, 0 or 1, shifted up or down by an eighth. These are eighths, plus 9.
SPILLWAY_PORTABLE void unpack_iq1_entry(uint32_t entry, bool shifts_down, uint32_t* two_words) {
    const uint32_t shifts = shifts_down ? 0 : 0x02020202U;
    two_words[0] = (entry & 0x18181818U) | shifts;
    two_words[1] = ((entry << 2) & 0x18181818U) | shifts;
}

/// An entry's number, from byte `i` of `low` and above it byte `j` of `high`, which is below 128.
SPILLWAY_PORTABLE uint32_t entry_number(uint32_t low, int i, uint32_t high, int j) {
#ifdef __CUDA_ARCH__
    // A nibble of 8 or more picks a byte's sign, which gives the zeros.
    return pick_bytes(low, high, i + 0x10 * (4 + j) + 0x1100 * (12 + j));
#else
    return (low >> 8 * i & 255) | (high >> 8 * j & 255) << 8;
#endif
}

/// Signed bytes: 8, 25, 43, then from the fifth their negatives.
inline constexpr uint64_t iq2_levels = 0x00d5e7f8'002b1908;

/// Sixteen weights, each `scale` times the level that a nibble names. A word has its eight in the
/// order 0 4 1 5 2 6 3 7.
struct Picks {
    uint32_t nibbles[2];
    float scale;
};

/// Odd if an odd number of bits is set.
SPILLWAY_PORTABLE uint32_t parity(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    return __builtin_parity(bits);
#endif
}

/// Seven sign bits, and as the eighth what makes their sum even. Higher bits are arbitrary.
SPILLWAY_PORTABLE uint32_t complete_signs(uint32_t bits) {
    return (bits & 127) + 128 * parity(bits & 127);
}

/// Turns weight i of an entry to its negative level if bit i of `seven_signs` is set, and the last
/// weight if `last_sign` is odd.
SPILLWAY_PORTABLE uint32_t pick_negatives(uint32_t entry, uint32_t seven_signs,
                                          uint32_t last_sign) {
    // Four copies of the signs, end to end, put each where its weight's nibble needs it.
    return entry | ((seven_signs * 0x00810204U + (last_sign << 30)) & 0x44444444U);
}

/// The same for the low seven of `bits`, with the last sign making their sum even.
SPILLWAY_PORTABLE uint32_t pick_negatives(uint32_t entry, uint32_t bits) {
    return pick_negatives(entry, bits & 127, parity(bits & 127));
}

/// Mirrors byte i of an entry about 128 if bit i of `signs` is set.
SPILLWAY_PORTABLE uint32_t negate_bytes(uint32_t entry, uint32_t signs) {
    const uint32_t ones = ((signs & 15) * 0x00204081U) & 0x01010101U;
    return (entry ^ (ones * 255)) + ones;
}

/// The scales of these formats are 2 * step + 1 times a unit.
SPILLWAY_PORTABLE float odd_multiple(float unit, uint32_t step) {
    return unit + 2 * unit * static_cast<float>(step);
}

/// The weights stay in the order of the picks.
template <PicksLevels Format>
SPILLWAY_PORTABLE Slice interleaved_levels(const Picks& picks) {
    constexpr uint64_t levels = Format::levels ^ 0x8080808080808080U;
    Slice slice{{}, picks.scale, 0};
    for (int i = 0; i < 4; ++i) {
        slice.quants.word[i] =
            pick_bytes(static_cast<uint32_t>(levels), static_cast<uint32_t>(levels >> 32),
                       picks.nibbles[i / 2] >> (16 * (i % 2)));
    }
    return slice;
}

/// A slice of any integer format. `codebook` counts only for a format that has one. `Interleaved`
/// spares the IQ2 formats the work of putting their weights in order.
template <class Format, bool Interleaved = false>
SPILLWAY_PORTABLE Slice unpack(const uint8_t* block, SliceIndex index,
                               [[maybe_unused]] const uint32_t* codebook) {
    if constexpr (PicksLevels<Format>) {
        Slice slice = interleaved_levels<Format>(Format::pick(block, index, codebook));
        const Words mixed = slice.quants;
        for (int i = 0; i < 4 && !Interleaved; ++i)
            slice.quants.word[i] =
                pick_bytes(mixed.word[i & 2], mixed.word[i | 1], 0x6420 + 0x1111 * (i % 2));
        return slice;
    } else if constexpr (HasCodebook<Format>) {
        return Format::unpack(block, index, codebook);
    } else {
        return Format::unpack(block, index);
    }
}

/// Null for a format without one.
template <class Format>
const uint32_t* host_codebook() {
    if constexpr (HasCodebook<Format>) return codebook_of<Format>.entries;
    return nullptr;
}

}  // namespace spillway::quant
