// Products of unquantised weights. Every row and token has one vector of running sums, whatever
// tile it falls in.
#include <algorithm>
#include <type_traits>

#include "cpu/x86/avx2.h"
#include "cpu/x86/kernels.h"
#include "quant/formats.h"

SPILLWAY_BEGIN_AVX2
namespace spillway::cpu::x86 {
namespace {

constexpr int float_tile_rows = 4;
constexpr int float_tile_tokens = 3;

/// The first `count` of eight weights, and zeros.
template <class Format>
SPILLWAY_INLINE __m256 load_some_weights(const uint8_t* weights, int count) {
    float values[8] = {};
    for (int i = 0; i < count; ++i, weights += Format::block_bytes) {
        values[i] = Format::value(weights);
    }
    return _mm256_loadu_ps(values);
}

template <class Format>
SPILLWAY_INLINE __m256 load_weights(const uint8_t* weights) {
    if constexpr (std::is_same_v<Format, quant::F32>) {
        return _mm256_castsi256_ps(load_32_bytes(weights));
    } else if constexpr (std::is_same_v<Format, quant::F16>) {
        return load_halves(weights);
    } else {
        static_assert(std::is_same_v<Format, quant::BF16>);
        const __m256i widened = _mm256_cvtepu16_epi32(load_16_bytes(weights));
        return _mm256_castsi256_ps(_mm256_slli_epi32(widened, 16));
    }
}

template <int Tokens>
SPILLWAY_INLINE void accumulate(__m256 weights, const float* values, size_t stride,
                                __m256 (&sums)[Tokens]) {
    SPILLWAY_UNROLL
    for (int token = 0; token < Tokens; ++token) {
        sums[token] =
            _mm256_fmadd_ps(weights, _mm256_loadu_ps(values + token * stride), sums[token]);
    }
}

template <class Format, int Tokens>
void multiply_float_tile(const WeightMatrix& weights, int first_row, const ProductInput& in,
                         int first_token, const ProductOutput& out) {
    const size_t stride = padded_width(weights.columns);
    const float* values = in.values + first_token * stride;
    const uint8_t* rows[float_tile_rows];
    for (int i = 0; i < float_tile_rows; ++i) {
        rows[i] = weights.data + std::min(first_row + i, weights.rows - 1) * weights.row_bytes;
    }

    __m256 sums[float_tile_rows][Tokens] = {};
    const size_t whole = weights.columns & ~7;
    for (size_t at = 0; at < whole; at += 8) {
        SPILLWAY_UNROLL
        for (int i = 0; i < float_tile_rows; ++i) {
            const __m256 loaded = load_weights<Format>(rows[i] + at * Format::block_bytes);
            accumulate(loaded, values + at, stride, sums[i]);
        }
    }
    const int rest = weights.columns & 7;
    SPILLWAY_UNROLL
    for (int i = 0; i < float_tile_rows; ++i) {
        if (first_row + i >= weights.rows) continue;
        if (rest != 0) {
            const __m256 last =
                load_some_weights<Format>(rows[i] + whole * Format::block_bytes, rest);
            accumulate(last, values + whole, stride, sums[i]);
        }
        SPILLWAY_UNROLL
        for (int token = 0; token < Tokens; ++token) {
            out.put(first_token + token, first_row + i, sum_lanes(sums[i][token]));
        }
    }
}

}  // namespace
}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET

void spillway::cpu::x86::multiply_floats(const WeightMatrix& weights, const ProductInput& in,
                                         const ProductOutput& out) {
    quant::Formats::with(weights.type, [&]<class Format>(Format) {
        if constexpr (!quant::is_quantized<Format>) {
            for (int row = 0; row < weights.rows; row += float_tile_rows) {
                int token = 0;
                for (; token + float_tile_tokens <= in.tokens; token += float_tile_tokens) {
                    multiply_float_tile<Format, float_tile_tokens>(weights, row, in, token, out);
                }
                for (; token < in.tokens; ++token) {
                    multiply_float_tile<Format, 1>(weights, row, in, token, out);
                }
            }
        }
    });
}
