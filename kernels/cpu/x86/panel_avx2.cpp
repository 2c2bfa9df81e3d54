#include <algorithm>
#include <cstring>

#include "cpu/x86/avx2.h"
#include "cpu/x86/kernels.h"

SPILLWAY_BEGIN_AVX2
#include "cpu/x86/panel_product.h"

namespace spillway::cpu::x86 {
namespace {

struct Avx2Lanes {
    using Floats = __m256;
    using Ints = __m256i;
    static constexpr int count = 8;
    /// Whether one instruction, `add_byte_dot`, does the work of `multiply_pairs` and
    /// `add_widened`.
    static constexpr bool has_dot = false;

    static Floats load(const float* from) { return _mm256_load_ps(from); }
    static void store(float* to, Floats lanes) { _mm256_store_ps(to, lanes); }
    static Ints load_bytes(const uint8_t* from) { return load_32_bytes(from); }

    /// The same four bytes in every lane.
    static Ints broadcast_bytes(const void* from) {
        int32_t four = 0;
        std::memcpy(&four, from, sizeof four);
        return _mm256_set1_epi32(four);
    }

    static Ints even_bytes(Ints bytes) { return x86::even_bytes(bytes); }
    static Ints odd_bytes(Ints bytes) { return x86::odd_bytes(bytes); }
    static Ints add_short_dot(Ints total, Ints weights, Ints inputs) {
        return _mm256_add_epi32(total, _mm256_madd_epi16(weights, inputs));
    }

    static Ints multiply_pairs(Ints weights, Ints inputs) {
        return _mm256_maddubs_epi16(weights, inputs);
    }
    static Ints add_shorts(Ints left, Ints right) { return _mm256_add_epi16(left, right); }
    static Ints add_widened(Ints total, Ints shorts) {
        return _mm256_add_epi32(total, widen_pairs(shorts));
    }

    static Floats add_product(Floats sum, Floats scales, Ints dots) {
        return _mm256_fmadd_ps(scales, _mm256_cvtepi32_ps(dots), sum);
    }
    static Floats subtract_product(Floats sum, Floats offsets, float factor) {
        return _mm256_fnmadd_ps(offsets, _mm256_set1_ps(factor), sum);
    }
};

}  // namespace
}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET

void spillway::cpu::x86::multiply_panel_avx2(const Panel& panel, const ProductInput& in,
                                             const ProductOutput& out) {
    panel_kernel<Avx2Lanes>(panel, in, out);
}
