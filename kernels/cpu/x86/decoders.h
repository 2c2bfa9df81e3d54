// Turns 256 quantised weights into vectors. Any format works through its `unpack`; the common ones
// have a faster decoder of their own.
#pragma once

#include <cstring>

#include "cpu/x86/avx2.h"
#include "cpu/x86/kernels.h"
#include "quant/formats.h"

SPILLWAY_BEGIN_AVX2
namespace spillway::cpu::x86 {

/// Weight i of group g is scale * quants[g][i] - offset, with lane g of the scales and offsets.
/// Where the coding has halves, the second vectors serve weights 16-31.
struct WeightSpan {
    __m256i quants[span_groups];
    __m256 scales[2];
    __m256 offsets[2];
};

template <class Format>
inline constexpr size_t span_bytes = span_columns / Format::block_weights* Format::block_bytes;

template <class Format>
struct Decoder {
    static constexpr Coding coding = signed_halves;

    SPILLWAY_INLINE static void decode(const uint8_t* blocks, WeightSpan& span) {
        constexpr int block_slices = Format::block_weights / quant::slice_weights;
        __m256 scales[2] = {};
        __m256 offsets[2] = {};
        SPILLWAY_UNROLL
        for (int group = 0; group < span_groups; ++group) {
            __m128i halves[2];
            SPILLWAY_UNROLL
            for (int half = 0; half < 2; ++half) {
                const int index = 2 * group + half;
                const quant::Slice slice =
                    quant::unpack<Format>(&blocks[index / block_slices * Format::block_bytes],
                                          index % block_slices, quant::host_codebook<Format>());
                halves[half] = load_16_bytes(&slice.quants);
                scales[half][group] = slice.scale;
                offsets[half][group] = slice.min;
            }
            span.quants[group] = _mm256_sub_epi8(_mm256_set_m128i(halves[1], halves[0]),
                                                 _mm256_set1_epi8(static_cast<char>(Format::zero)));
        }
        std::memcpy(span.scales, scales, sizeof scales);
        std::memcpy(span.offsets, offsets, sizeof offsets);
    }
};

template <quant::PicksLevels Format>
struct Decoder<Format> {
    static constexpr Coding coding = signed_halves;

    SPILLWAY_INLINE static void decode(const uint8_t* block, WeightSpan& span) {
        const uint32_t* entries = quant::host_codebook<Format>();
        const __m256i levels = _mm256_set1_epi64x(static_cast<int64_t>(Format::levels));
        for (int group = 0; group < span_groups; ++group) {
            const quant::Picks first = Format::pick(block, {2 * group, 0}, entries);
            const quant::Picks second = Format::pick(block, {2 * group, 1}, entries);
            const __m256i pairs = _mm256_cvtepu32_epi64(_mm_setr_epi32(
                first.nibbles[0], first.nibbles[1], second.nibbles[0], second.nibbles[1]));
            const __m256i picks = (pairs | _mm256_slli_epi64(pairs, 28)) & _mm256_set1_epi8(7);
            span.quants[group] = _mm256_shuffle_epi8(levels, picks);
            span.scales[0][group] = first.scale;
            span.scales[1][group] = second.scale;
        }
        span.offsets[0] = span.offsets[1] = _mm256_setzero_ps();
    }
};

/// From every byte, the bits of `mask` after a shift to the right, or to the left if negative.
SPILLWAY_INLINE __m256i shifted_bits(__m256i bytes, int shift, char mask) {
    const __m256i shifted =
        shift >= 0 ? _mm256_srli_epi16(bytes, shift) : _mm256_slli_epi16(bytes, -shift);
    return shifted & _mm256_set1_epi8(mask);
}

/// The low nibbles of 16 bytes, then the high ones.
SPILLWAY_INLINE __m256i split_nibbles(const uint8_t* bytes) {
    const __m256i twice = _mm256_broadcastsi128_si256(load_16_bytes(bytes));
    return _mm256_srlv_epi64(twice, _mm256_setr_epi64x(0, 0, 4, 4)) & _mm256_set1_epi8(15);
}

/// Byte i is 16 if bit i of the four bytes is set, else 0.
SPILLWAY_INLINE __m256i spread_fifth_bits(const uint8_t* bytes) {
    constexpr int64_t each = 0x0101010101010101;
    int32_t bits = 0;
    std::memcpy(&bits, bytes, sizeof bits);
    const __m256i sources = _mm256_shuffle_epi8(_mm256_set1_epi32(bits),
                                                _mm256_setr_epi64x(0, each, 2 * each, 3 * each));
    const __m256i places = _mm256_set1_epi64x(static_cast<int64_t>(0x8040201008040201U));
    return _mm256_cmpeq_epi8(sources & places, places) & _mm256_set1_epi8(16);
}

/// Eight f16 numbers, `stride` bytes apart.
SPILLWAY_INLINE __m256 gather_block_halves(const uint8_t* first, size_t stride) {
    int16_t bits[span_groups];
    SPILLWAY_UNROLL
    for (size_t i = 0; i < span_groups; ++i) std::memcpy(&bits[i], first + i * stride, 2);
    return _mm256_cvtph_ps(
        _mm_setr_epi16(bits[0], bits[1], bits[2], bits[3], bits[4], bits[5], bits[6], bits[7]));
}

SPILLWAY_INLINE __m256 broadcast_half(const uint8_t* bytes) {
    return _mm256_cvtph_ps(_mm_set1_epi16(static_cast<int16_t>(quant::load_u16(bytes))));
}

/// The first eight bytes, signed.
SPILLWAY_INLINE __m256 bytes_to_floats(__m128i bytes) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bytes));
}

/// For formats whose block is one group and starts with its scale.
template <class Format, Coding FormatCoding, __m256i (*Quants)(const uint8_t*)>
struct SmallBlockDecoder {
    static constexpr Coding coding = FormatCoding;

    SPILLWAY_INLINE static void decode(const uint8_t* blocks, WeightSpan& span) {
        SPILLWAY_UNROLL
        for (size_t group = 0; group < span_groups; ++group) {
            span.quants[group] = Quants(blocks + group * Format::block_bytes);
        }
        span.scales[0] = gather_block_halves(blocks, Format::block_bytes);
        span.offsets[0] = coding.is_signed() ? _mm256_setzero_ps()
                                             : span.scales[0] * _mm256_set1_ps(Format::zero);
    }
};

/// The same, where the scale is followed by the lowest weight.
template <class Format, Coding FormatCoding, __m256i (*Quants)(const uint8_t*)>
struct OffsetBlockDecoder {
    static constexpr Coding coding = FormatCoding;

    SPILLWAY_INLINE static void decode(const uint8_t* blocks, WeightSpan& span) {
        SmallBlockDecoder<Format, coding, Quants>::decode(blocks, span);
        span.offsets[0] = -gather_block_halves(blocks + 2, Format::block_bytes);
    }
};

SPILLWAY_INLINE __m256i q4_1_quants(const uint8_t* block) {
    return split_nibbles(block + 4);
}
SPILLWAY_INLINE __m256i q5_1_quants(const uint8_t* block) {
    return split_nibbles(block + 8) | spread_fifth_bits(block + 4);
}
SPILLWAY_INLINE __m256i q4_0_quants(const uint8_t* block) {
    return split_nibbles(block + 2);
}
SPILLWAY_INLINE __m256i q5_0_quants(const uint8_t* block) {
    return split_nibbles(block + 6) | spread_fifth_bits(block + 2);
}
SPILLWAY_INLINE __m256i q8_0_quants(const uint8_t* block) {
    return load_32_bytes(block + 2);
}

template <>
struct Decoder<quant::Q4_0> : SmallBlockDecoder<quant::Q4_0, four_bits, q4_0_quants> {};
template <>
struct Decoder<quant::Q5_0> : SmallBlockDecoder<quant::Q5_0, five_bits, q5_0_quants> {};
template <>
struct Decoder<quant::Q4_1> : OffsetBlockDecoder<quant::Q4_1, four_bits, q4_1_quants> {};
template <>
struct Decoder<quant::Q5_1> : OffsetBlockDecoder<quant::Q5_1, five_bits, q5_1_quants> {};
template <>
struct Decoder<quant::Q8_0> : SmallBlockDecoder<quant::Q8_0, signed_bytes, q8_0_quants> {};

SPILLWAY_INLINE __m256i iq4_quants(const uint8_t* nibbles) {
    const quant::Words levels = quant::iq4_levels();
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_16_bytes(&levels)),
                               split_nibbles(nibbles));
}
SPILLWAY_INLINE __m256i iq4_nl_quants(const uint8_t* block) {
    return iq4_quants(block + 2);
}

template <>
struct Decoder<quant::IQ4_NL> : SmallBlockDecoder<quant::IQ4_NL, signed_bytes, iq4_nl_quants> {};

template <>
struct Decoder<quant::IQ4_XS> {
    static constexpr Coding coding = signed_bytes;

    SPILLWAY_INLINE static void decode(const uint8_t* block, WeightSpan& span) {
        SPILLWAY_UNROLL
        for (int group = 0; group < span_groups; ++group) {
            span.quants[group] = iq4_quants(&block[8 + 16 * group]);
        }
        const __m256i steps = _mm256_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14);
        const __m256i high =
            _mm256_srlv_epi32(_mm256_set1_epi32(quant::load_u16(block + 2) << 4), steps);
        const __m256i low = _mm256_srlv_epi32(_mm256_broadcastd_epi32(load_16_bytes(block + 4)),
                                              _mm256_slli_epi32(steps, 1));
        const __m256i multipliers =
            (high & _mm256_set1_epi32(0x30)) | (low & _mm256_set1_epi32(15));
        span.scales[0] = broadcast_half(block) * (_mm256_cvtepi32_ps(multipliers) - 32);
        span.offsets[0] = _mm256_setzero_ps();
    }
};

template <>
struct Decoder<quant::MXFP4> {
    static constexpr Coding coding = signed_bytes;

    SPILLWAY_INLINE static void decode(const uint8_t* blocks, WeightSpan& span) {
        const quant::Words floats = quant::MXFP4::doubled_floats();
        const __m256i levels = _mm256_broadcastsi128_si256(load_16_bytes(&floats));
        for (int group = 0; group < span_groups; ++group, blocks += quant::MXFP4::block_bytes) {
            span.quants[group] = _mm256_shuffle_epi8(levels, split_nibbles(blocks + 1));
            span.scales[0][group] = quant::MXFP4::scale(blocks[0]);
        }
        span.offsets[0] = _mm256_setzero_ps();
    }
};

/// The header and the nibbles that Q4_K and Q5_K share; see quant/k_header.h.
SPILLWAY_INLINE void decode_k_block(const uint8_t* block, const uint8_t* nibbles,
                                    WeightSpan& span) {
    // The four words become scales 0-3, scales 4-7, mins 0-3 and mins 4-7.
    const __m128i header = load_16_bytes(block);
    const __m128i low = _mm_srlv_epi32(_mm_shuffle_epi32(header, _MM_SHUFFLE(3, 2, 3, 1)),
                                       _mm_setr_epi32(0, 0, 0, 4));
    const __m128i high = _mm_srli_epi32(_mm_shuffle_epi32(header, _MM_SHUFFLE(2, 2, 1, 1)), 2);
    const __m128i multipliers =
        (low & _mm_set1_epi64x(0x0f0f0f0f3f3f3f3f)) | (high & _mm_set1_epi64x(0x3030303000000000));
    span.scales[0] = broadcast_half(block) * bytes_to_floats(multipliers);
    span.offsets[0] = broadcast_half(block + 2) * bytes_to_floats(_mm_srli_si128(multipliers, 8));

    SPILLWAY_UNROLL
    for (int group = 0; group < span_groups; ++group) {
        const __m256i bytes = load_32_bytes(&nibbles[32 * (group / 2)]);
        span.quants[group] = shifted_bits(bytes, 4 * (group % 2), 15);
    }
}

template <>
struct Decoder<quant::Q4_K> {
    static constexpr Coding coding = four_bits;

    SPILLWAY_INLINE static void decode(const uint8_t* block, WeightSpan& span) {
        decode_k_block(block, block + 16, span);
    }
};

template <>
struct Decoder<quant::Q5_K> {
    static constexpr Coding coding = five_bits;

    SPILLWAY_INLINE static void decode(const uint8_t* block, WeightSpan& span) {
        decode_k_block(block, block + 48, span);
        const __m256i fifth_bits = load_32_bytes(block + 16);
        SPILLWAY_UNROLL
        for (int group = 0; group < span_groups; ++group) {
            span.quants[group] |= shifted_bits(fifth_bits, group - 4, 16);
        }
    }
};

template <>
struct Decoder<quant::Q6_K> {
    static constexpr Coding coding = six_bit_halves;

    SPILLWAY_INLINE static void decode(const uint8_t* block, WeightSpan& span) {
        SPILLWAY_UNROLL
        for (int group = 0; group < span_groups; ++group) {
            const int half = group / 4;
            const int quarter = group % 4;
            const __m256i nibbles = load_32_bytes(&block[64 * half + 32 * (quarter % 2)]);
            const __m256i pairs = load_32_bytes(&block[128 + 32 * half]);
            span.quants[group] = shifted_bits(nibbles, 4 * (quarter / 2), 15) |
                                 shifted_bits(pairs, 2 * quarter - 4, 0x30);
        }
        const __m128i even_then_odd =
            _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
        const __m128i multipliers = _mm_shuffle_epi8(load_16_bytes(block + 192), even_then_odd);
        const __m256 unit = broadcast_half(block + 208);
        span.scales[0] = unit * bytes_to_floats(multipliers);
        span.scales[1] = unit * bytes_to_floats(_mm_srli_si128(multipliers, 8));
        span.offsets[0] = span.scales[0] * _mm256_set1_ps(quant::Q6_K::zero);
        span.offsets[1] = span.scales[1] * _mm256_set1_ps(quant::Q6_K::zero);
    }
};

}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET
