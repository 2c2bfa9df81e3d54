#include <algorithm>
#include <bit>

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

__m256i round_to_bytes(const float* group, float factor) {
    __m256i words[4];
    SPILLWAY_UNROLL
    for (size_t i = 0; i < 4; ++i) {
        words[i] = _mm256_cvtps_epi32(_mm256_loadu_ps(group + 8 * i) * _mm256_set1_ps(factor));
    }
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]),
                                             _mm256_packs_epi32(words[2], words[3]));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

void quantize_span(const float* values, QuantizedSpan& span) {
    constexpr float too_small_to_invert = 1e-30F;
    __m256i pair_sums[span_groups];
    for (size_t group = 0; group < span_groups; ++group) {
        const float* members = values + group * group_columns;
        const float largest = largest_magnitude(members);
        const __m256i bytes =
            round_to_bytes(members, largest > too_small_to_invert ? 127 / largest : 0);
        _mm256_store_si256(reinterpret_cast<__m256i*>(span.quants[group]), bytes);
        span.scales[group] = largest / 127;
        pair_sums[group] = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
    }
    const HalfSums sums = sum_groups<4>(pair_sums);
    const __m256 scales = _mm256_load_ps(span.scales);
    const __m256 first = _mm256_cvtepi32_ps(sums.half[0]);
    const __m256 second = _mm256_cvtepi32_ps(sums.half[1]);
    _mm256_store_ps(span.half_sums[0], scales * first);
    _mm256_store_ps(span.half_sums[1], scales * second);
    _mm256_store_ps(span.sums, scales * (first + second));
}

}  // namespace
}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET

void spillway::cpu::x86::quantize(std::span<const float> values, QuantizedSpan* spans,
                                  size_t stride) {
    size_t index = 0;
    for (; values.size() >= span_columns; values = values.subspan(span_columns)) {
        quantize_span(values.data(), spans[stride * index++]);
    }
    if (values.empty()) return;
    float padded[span_columns] = {};
    std::copy(values.begin(), values.end(), padded);
    quantize_span(padded, spans[stride * index]);
}
