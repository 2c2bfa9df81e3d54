// Small operations on AVX2 vectors.
#pragma once

#include <cstdint>

#include "cpu/x86/target.h"

SPILLWAY_BEGIN_AVX2
namespace spillway::cpu::x86 {

SPILLWAY_INLINE __m128i load_16_bytes(const void* bytes) {
    return _mm_loadu_si128(static_cast<const __m128i*>(bytes));
}

SPILLWAY_INLINE __m256i load_32_bytes(const void* bytes) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(bytes));
}

SPILLWAY_INLINE __m256 load_halves(const void* halves) {
    return _mm256_cvtph_ps(load_16_bytes(halves));
}

/// All ones in the first `count` lanes.
SPILLWAY_INLINE __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/// ((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7))
SPILLWAY_INLINE float sum_lanes(__m256 lanes) {
    const __m128 four = _mm256_castps256_ps128(lanes) + _mm256_extractf128_ps(lanes, 1);
    const __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

/// e^x within a few units in the last place, for x held to [-87, 88]. NaN stays NaN.
SPILLWAY_INLINE __m256 exponential(__m256 x) {
    x = _mm256_min_ps(_mm256_set1_ps(88), _mm256_max_ps(_mm256_set1_ps(-87), x));
    // x = n ln 2 + r, with ln 2 in two parts; then e^r by its Taylor series.
    const __m256i exponent = _mm256_cvtps_epi32(x * _mm256_set1_ps(1.442695041F));
    const __m256 n = _mm256_cvtepi32_ps(exponent);
    __m256 r = _mm256_fnmadd_ps(n, _mm256_set1_ps(0.693359375F), x);
    r = _mm256_fnmadd_ps(n, _mm256_set1_ps(-2.12194440e-4F), r);
    constexpr float terms[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    __m256 series = _mm256_set1_ps(1.0F / 5040);
    SPILLWAY_UNROLL
    for (const float term : terms) series = _mm256_fmadd_ps(series, r, _mm256_set1_ps(term));
    const __m256i power = _mm256_slli_epi32(_mm256_add_epi32(exponent, _mm256_set1_epi32(127)), 23);
    return series * _mm256_castsi256_ps(power);
}

/// Transposes eight rows of eight 32-bit elements.
SPILLWAY_INLINE void transpose(__m256i (&rows)[8]) {
    __m256i pairs[8];
    __m256i quads[8];
    SPILLWAY_UNROLL
    for (int i = 0; i < 8; i += 2) {
        pairs[i] = _mm256_unpacklo_epi32(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_epi32(rows[i], rows[i + 1]);
    }
    SPILLWAY_UNROLL
    for (int i = 0; i < 8; i += 2) {
        const int from = (i & 4) + ((i >> 1) & 1);
        quads[i] = _mm256_unpacklo_epi64(pairs[from], pairs[from + 2]);
        quads[i + 1] = _mm256_unpackhi_epi64(pairs[from], pairs[from + 2]);
    }
    SPILLWAY_UNROLL
    for (int i = 0; i < 4; ++i) {
        rows[i] = _mm256_permute2x128_si256(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2x128_si256(quads[i], quads[i + 4], 0x31);
    }
}

/// For eight groups of columns, a sum over the first half of each and one over the second.
struct HalfSums {
    __m256i half[2];
};

/// From [0-3 first | 0-3 second] and [4-7 first | 4-7 second].
SPILLWAY_INLINE HalfSums gather_halves(__m256i early, __m256i late) {
    return {{_mm256_permute2x128_si256(early, late, 0x20),
             _mm256_permute2x128_si256(early, late, 0x31)}};
}

/// Adds neighbouring 16-bit elements into 32-bit ones.
SPILLWAY_INLINE __m256i widen_pairs(__m256i shorts) {
    return _mm256_madd_epi16(shorts, _mm256_set1_epi16(1));
}

/// The even bytes, and the odd ones, as signed 16-bit elements.
SPILLWAY_INLINE __m256i even_bytes(__m256i bytes) {
    return _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8);
}
SPILLWAY_INLINE __m256i odd_bytes(__m256i bytes) {
    return _mm256_srai_epi16(bytes, 8);
}

/// Sums each 128-bit half of four vectors of 32-bit elements.
SPILLWAY_INLINE __m256i sum_four_ints(const __m256i* ints) {
    return _mm256_hadd_epi32(_mm256_hadd_epi32(ints[0], ints[1]),
                             _mm256_hadd_epi32(ints[2], ints[3]));
}

/// The same for 16-bit elements, `ShortSums` of which may be added without overflow.
template <int ShortSums>
SPILLWAY_INLINE __m256i sum_four_shorts(const __m256i* shorts) {
    static_assert(ShortSums >= 2);
    const __m256i first = _mm256_hadd_epi16(shorts[0], shorts[1]);
    const __m256i second = _mm256_hadd_epi16(shorts[2], shorts[3]);
    if constexpr (ShortSums == 2) return _mm256_hadd_epi32(widen_pairs(first), widen_pairs(second));
    return widen_pairs(_mm256_hadd_epi16(first, second));
}

SPILLWAY_INLINE HalfSums sum_int_groups(const __m256i (&ints)[8]) {
    return gather_halves(sum_four_ints(ints), sum_four_ints(ints + 4));
}

template <int ShortSums>
SPILLWAY_INLINE HalfSums sum_short_groups(const __m256i (&shorts)[8]) {
    return gather_halves(sum_four_shorts<ShortSums>(shorts),
                         sum_four_shorts<ShortSums>(shorts + 4));
}

}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET
