#include <algorithm>
#include <bit>
#include <limits>

#include "cpu/x86/avx2.h"
#include "cpu/x86/kernels.h"

SPILLWAY_BEGIN_AVX2
namespace spillway::cpu::x86 {
namespace {

/// Compares magnitudes as integers, so that a NaN wins and spoils the result as it should.
float largest_magnitude(const float* group) {
    __m256i largest = _mm256_setzero_si256();
    SPILLWAY_UNROLL
    for (int at = 0; at < group_columns; at += 8) {
        const __m256i magnitudes = load_32_bytes(group + at) & _mm256_set1_epi32(0x7fffffff);
        largest = _mm256_max_epi32(largest, magnitudes);
    }
    __m128i four =
        _mm_max_epi32(_mm256_castsi256_si128(largest), _mm256_extracti128_si256(largest, 1));
    four = _mm_max_epi32(four, _mm_shuffle_epi32(four, 0b01001110));
    four = _mm_max_epi32(four, _mm_shuffle_epi32(four, 0b10110001));
    return std::bit_cast<float>(_mm_cvtsi128_si32(four));
}

/// Packing works within 128-bit halves; this stores its 32-bit elements back in order.
SPILLWAY_INLINE __m256i store_in_order(void* to, __m256i packed) {
    const __m256i ordered =
        _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_store_si256(static_cast<__m256i*>(to), ordered);
    return ordered;
}

/// Each rounds a group into `quants`, and returns the sums of its runs of four.
SPILLWAY_INLINE __m256i round_group(const __m256 (&scaled)[4], int8_t* quants) {
    const __m256i packed = _mm256_packs_epi16(
        _mm256_packs_epi32(_mm256_cvtps_epi32(scaled[0]), _mm256_cvtps_epi32(scaled[1])),
        _mm256_packs_epi32(_mm256_cvtps_epi32(scaled[2]), _mm256_cvtps_epi32(scaled[3])));
    return widen_pairs(_mm256_maddubs_epi16(_mm256_set1_epi8(1), store_in_order(quants, packed)));
}

template <int Picks>
SPILLWAY_INLINE __m256i round_every_other(const __m256 (&scaled)[4], int16_t* quants) {
    const __m256i early = _mm256_cvtps_epi32(_mm256_shuffle_ps(scaled[0], scaled[1], Picks));
    const __m256i late = _mm256_cvtps_epi32(_mm256_shuffle_ps(scaled[2], scaled[3], Picks));
    return widen_pairs(store_in_order(quants, _mm256_packs_epi32(early, late)));
}

SPILLWAY_INLINE __m256i round_group(const __m256 (&scaled)[4], int16_t* quants) {
    return _mm256_add_epi32(
        round_every_other<_MM_SHUFFLE(2, 0, 2, 0)>(scaled, quants),
        round_every_other<_MM_SHUFFLE(3, 1, 3, 1)>(scaled, quants + group_columns / 2));
}

template <class Quant>
void quantize_span(const float* values, QuantizedSpan<Quant>& span) {
    constexpr float limit = std::numeric_limits<Quant>::max();
    constexpr float too_small_to_invert = 1e-30F;
    __m256i run_sums[span_groups];
    for (size_t group = 0; group < span_groups; ++group) {
        const float* members = values + group * group_columns;
        const float largest = largest_magnitude(members);
        const float factor = largest > too_small_to_invert ? limit / largest : 0;
        __m256 scaled[4];
        SPILLWAY_UNROLL
        for (size_t i = 0; i < 4; ++i) scaled[i] = _mm256_loadu_ps(members + 8 * i) * factor;
        run_sums[group] = round_group(scaled, span.quants[group]);
        span.scales[group] = largest / limit;
    }
    const HalfSums sums = sum_int_groups(run_sums);
    const __m256 scales = _mm256_load_ps(span.scales);
    const __m256 first = _mm256_cvtepi32_ps(sums.half[0]);
    const __m256 second = _mm256_cvtepi32_ps(sums.half[1]);
    _mm256_store_ps(span.half_sums[0], scales * first);
    _mm256_store_ps(span.half_sums[1], scales * second);
    _mm256_store_ps(span.sums, scales * (first + second));
}

template <class Quant>
void quantize_row(std::span<const float> values, QuantizedSpan<Quant>* spans, size_t stride) {
    size_t index = 0;
    for (; values.size() >= span_columns; values = values.subspan(span_columns)) {
        quantize_span(values.data(), spans[stride * index++]);
    }
    if (values.empty()) return;
    float padded[span_columns] = {};
    std::copy(values.begin(), values.end(), padded);
    quantize_span(padded, spans[stride * index]);
}

}  // namespace
}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET

void spillway::cpu::x86::quantize(std::span<const float> values, ByteSpan* spans, size_t stride) {
    quantize_row(values, spans, stride);
}

void spillway::cpu::x86::quantize(std::span<const float> values, ShortSpan* spans, size_t stride) {
    quantize_row(values, spans, stride);
}
