// The operations of panel_avx2.cpp, on all 16 rows of a panel at once.
#pragma once

#include <cstdint>
#include <cstring>

#include "cpu/x86/target.h"

SPILLWAY_BEGIN_TARGET("avx512f,avx512bw")
namespace spillway::cpu::x86 {

struct Avx512Lanes {
    using Floats = __m512;
    using Ints = __m512i;
    static constexpr int count = 16;
    static constexpr bool has_dot = false;

    static Floats load(const float* from) { return _mm512_load_ps(from); }
    static void store(float* to, Floats lanes) { _mm512_store_ps(to, lanes); }
    static Ints load_bytes(const uint8_t* from) { return _mm512_load_si512(from); }

    static Ints broadcast_bytes(const void* from) {
        int32_t four = 0;
        std::memcpy(&four, from, sizeof four);
        return _mm512_set1_epi32(four);
    }

    static Ints even_bytes(Ints bytes) { return odd_bytes(_mm512_slli_epi16(bytes, 8)); }
    static Ints odd_bytes(Ints bytes) { return _mm512_srai_epi16(bytes, 8); }
    static Ints add_short_dot(Ints total, Ints weights, Ints inputs) {
        return _mm512_add_epi32(total, _mm512_madd_epi16(weights, inputs));
    }

    static Ints multiply_pairs(Ints weights, Ints inputs) {
        return _mm512_maddubs_epi16(weights, inputs);
    }
    static Ints add_shorts(Ints left, Ints right) { return _mm512_add_epi16(left, right); }
    static Ints add_widened(Ints total, Ints shorts) {
        return _mm512_add_epi32(total, _mm512_madd_epi16(shorts, _mm512_set1_epi16(1)));
    }

    static Floats add_product(Floats sum, Floats scales, Ints dots) {
        return _mm512_fmadd_ps(scales, _mm512_cvtepi32_ps(dots), sum);
    }
    static Floats subtract_product(Floats sum, Floats offsets, float factor) {
        return _mm512_fnmadd_ps(offsets, _mm512_set1_ps(factor), sum);
    }
};

}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET
