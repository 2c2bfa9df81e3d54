#include <algorithm>
#include <cmath>

#include "cpu/x86/avx2.h"
#include "cpu/x86/kernels.h"

SPILLWAY_BEGIN_AVX2
namespace spillway::cpu::x86 {
namespace {

/// Elements [at, at + 8) of a key or a value.
template <bool Quantized>
SPILLWAY_INLINE __m256 load_eight(const uint16_t* row, size_t at) {
    if constexpr (!Quantized) return load_halves(row + at);
    using quant::Q8_0;
    const uint16_t* block = row + at / Q8_0::block_weights * (Q8_0::block_bytes / 2);
    const __m256i quants =
        _mm256_cvtepi8_epi32(_mm_loadu_si64(block + 1 + at % Q8_0::block_weights / 2));
    return _mm256_cvtepi32_ps(quants) *
           _mm256_cvtph_ps(_mm_set1_epi16(static_cast<int16_t>(block[0])));
}

/// Scores eight visible slots from the `first`. Past the end of the list, the last repeats.
template <bool Quantized>
SPILLWAY_INLINE __m256 score_eight(const HeadAttention& head, const float* query, size_t first) {
    const size_t width = padded_width(head.size);
    const uint16_t* keys[8];
    __m256 sums[8] = {};
    SPILLWAY_UNROLL
    for (size_t i = 0; i < 8; ++i) {
        keys[i] =
            head.keys + head.slots[std::min(first + i, head.slots.size() - 1)] * head.row_words();
    }
    for (size_t at = 0; at < width; at += 8) {
        const __m256 part = _mm256_loadu_ps(query + at);
        SPILLWAY_UNROLL
        for (int i = 0; i < 8; ++i) {
            sums[i] = _mm256_fmadd_ps(part, load_eight<Quantized>(keys[i], at), sums[i]);
        }
    }
    const __m256 early =
        _mm256_hadd_ps(_mm256_hadd_ps(sums[0], sums[1]), _mm256_hadd_ps(sums[2], sums[3]));
    const __m256 late =
        _mm256_hadd_ps(_mm256_hadd_ps(sums[4], sums[5]), _mm256_hadd_ps(sums[6], sums[7]));
    return _mm256_permute2f128_ps(early, late, 0x20) + _mm256_permute2f128_ps(early, late, 0x31);
}

/// Fills `weights` with e^(score - highest score), and returns their sum with the sink's.
template <bool Quantized>
float weigh_slots(const HeadAttention& head, const float* query, float* weights) {
    const int count = static_cast<int>(head.slots.size());
    const __m256 scale = _mm256_set1_ps(1 / std::sqrt(static_cast<float>(head.size)));
    __m256 highest_lanes = _mm256_set1_ps(-INFINITY);
    for (int at = 0; at < count; at += 8) {
        const __m256 scores = score_eight<Quantized>(head, query, at) * scale;
        highest_lanes = _mm256_max_ps(highest_lanes, scores);
        _mm256_storeu_ps(weights + at, scores);
    }
    float highest = highest_lanes[0];
    for (int i = 1; i < 8; ++i) highest = std::max(highest, float{highest_lanes[i]});

    // Weights this small change no sum, and their products would be slow subnormal numbers.
    const __m256 floor = _mm256_set1_ps(-60);
    __m256 total = _mm256_setzero_ps();
    for (int at = 0; at < count; at += 8) {
        const __m256 below = _mm256_loadu_ps(weights + at) - _mm256_set1_ps(highest);
        const __m256 weight = exponential(_mm256_max_ps(floor, below));
        _mm256_storeu_ps(weights + at, weight);
        total += _mm256_and_ps(weight, _mm256_castsi256_ps(first_lanes(count - at)));
    }
    return sum_lanes(total) + std::exp(head.sink - highest);
}

/// The weighted sum of elements [first, first + 8 * Vectors) of the values.
template <bool Quantized, size_t Vectors>
void mix_values(const HeadAttention& head, const float* weights, size_t first, float* mixed) {
    const size_t row_words = head.row_words();
    __m256 sums[Vectors] = {};
    for (size_t seen = 0; seen < head.slots.size(); ++seen) {
        const uint16_t* value = head.values + head.slots[seen] * row_words;
        const __m256 weight = _mm256_set1_ps(weights[seen]);
        SPILLWAY_UNROLL
        for (size_t i = 0; i < Vectors; ++i) {
            sums[i] = _mm256_fmadd_ps(weight, load_eight<Quantized>(value, first + 8 * i), sums[i]);
        }
    }
    SPILLWAY_UNROLL
    for (size_t i = 0; i < Vectors; ++i) _mm256_storeu_ps(mixed + first + 8 * i, sums[i]);
}

template <bool Quantized>
void attend_to(const HeadAttention& head, float* scratch, float* out) {
    const size_t width = padded_width(head.size);
    float* query = scratch;
    float* mixed = query + width;
    float* weights = mixed + width;
    std::fill(std::copy_n(head.query, head.size, query), query + width, 0.0F);

    const float inverse_total = 1 / weigh_slots<Quantized>(head, query, weights);
    size_t at = 0;
    for (; at + 64 <= width; at += 64) mix_values<Quantized, 8>(head, weights, at, mixed);
    for (; at + 16 <= width; at += 16) mix_values<Quantized, 2>(head, weights, at, mixed);
    if (at < width) mix_values<Quantized, 1>(head, weights, at, mixed);
    for (int i = 0; i < head.size; ++i) out[i] = mixed[i] * inverse_total;
}

}  // namespace
}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET

void spillway::cpu::x86::attend(const HeadAttention& head, float* scratch, float* out) {
    (head.quantized ? attend_to<true> : attend_to<false>)(head, scratch, out);
}
