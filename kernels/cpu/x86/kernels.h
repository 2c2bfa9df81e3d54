// The vector kernels. All need AVX2; only the panel kernels come in wider versions.
//
// A product of quantised weights is defined down to its rounding, so that the kernel for one token
// and those for many give the same bits. Each of eight running sums takes every eighth group of 32
// columns, in order. For each group, or each half of one where the format scales those apart:
//
//     sum = fma(weight scale * activation scale, exact integer dot product, sum)
//     sum = fma(-weight offset, activation sum, sum)
//
// The result is ((s0 + s4) + (s2 + s6)) + ((s1 + s5) + (s3 + s7)).
#pragma once

#include "cpu/arguments.h"

namespace spillway::cpu::x86 {

/// What the integer kernels must know of a format's unpacked quants.
///
/// Unsigned quants multiply 8-bit activations. Signed ones multiply 16-bit activations: the byte
/// instructions would be no faster for them, and the rounding to 8 bits would cost more accuracy
/// than Q8_0 itself does.
struct Coding {
    int bits = 8;  ///< 8 means signed; fewer, unsigned.
    bool halves = false;

    constexpr bool operator==(const Coding&) const = default;
    [[nodiscard]] constexpr bool is_signed() const { return bits == 8; }
    [[nodiscard]] constexpr int parts() const { return halves ? 2 : 1; }
    /// How many sums of two unsigned products fit in 16 bits.
    [[nodiscard]] constexpr int short_sums() const { return 128 >> bits; }
};

inline constexpr Coding four_bits{4, false};
inline constexpr Coding five_bits{5, false};
inline constexpr Coding six_bit_halves{6, true};
inline constexpr Coding signed_bytes{8, false};
inline constexpr Coding signed_halves{8, true};

template <Coding WeightCoding>
auto* spans_for(const ProductInput& in) {
    if constexpr (WeightCoding.is_signed()) {
        return in.shorts;
    } else {
        return in.bytes;
    }
}

struct Panel {
    const PanelGroup* groups = nullptr;
    int group_count = 0;
    int rows = 0;  ///< Those that count, of `panel_rows`.
    Coding coding;
};

using PanelKernel = void (*)(const Panel& panel, const ProductInput& in, const ProductOutput& out);
void multiply_panel_avx2(const Panel& panel, const ProductInput& in, const ProductOutput& out);
void multiply_panel_avx512(const Panel& panel, const ProductInput& in, const ProductOutput& out);
void multiply_panel_avx512_vnni(const Panel& panel, const ProductInput& in,
                                const ProductOutput& out);

void multiply_integers(const WeightMatrix& weights, const ProductInput& in,
                       const ProductOutput& out, PanelGroup* scratch, PanelKernel multiply_panel);
void multiply_floats(const WeightMatrix& weights, const ProductInput& in, const ProductOutput& out);

InputForm input_form(quant::WeightType type);
void quantize(std::span<const float> values, ByteSpan* spans, size_t stride);
void quantize(std::span<const float> values, ShortSpan* spans, size_t stride);
void apply_gate(std::span<float> gate, const float* up, Activation activation);
void attend(const HeadAttention& head, float* scratch, float* out);

}  // namespace spillway::cpu::x86
