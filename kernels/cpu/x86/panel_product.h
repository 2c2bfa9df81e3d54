// The product of a panel and many tokens, for vectors of any width. Include this inside a target
// region, after kernels.h and <algorithm>.
//
// `Lanes` supplies the vector types `Floats` and `Ints`, their `count` of 32-bit lanes, and a few
// operations; see panel_avx2.cpp.
#pragma once

#include "cpu/x86/kernels.h"
#include "cpu/x86/target.h"

namespace spillway::cpu::x86 {

/// As many as keep the running sums and a span of activations in the first-level cache.
inline constexpr int panel_tile_tokens = 16;

/// For each lane, the dot product of runs [first, first + Steps) of four weights with their inputs.
template <class Lanes, Coding PanelCoding, int Steps>
SPILLWAY_INLINE typename Lanes::Ints dot_lanes(const typename Lanes::Ints* quants,
                                               const int8_t* inputs, int first) {
    using Ints = typename Lanes::Ints;
    constexpr int run = std::min(Steps, PanelCoding.short_sums());
    Ints total{};
    Ints shorts{};
    SPILLWAY_UNROLL
    for (int i = 0; i < Steps; ++i) {
        const int step = first + i;
        const Ints four = Lanes::broadcast_bytes(&inputs[4 * step]);
        if constexpr (Lanes::has_dot) {
            total = Lanes::add_byte_dot(total, quants[step], four);
        } else {
            const Ints products = Lanes::multiply_pairs(quants[step], four);
            shorts = i % run == 0 ? products : Lanes::add_shorts(shorts, products);
            if (i % run == run - 1) total = Lanes::add_widened(total, shorts);
        }
    }
    return total;
}

template <class Lanes, Coding, int Steps>
SPILLWAY_INLINE typename Lanes::Ints dot_lanes(const typename Lanes::Ints* quants,
                                               const int16_t* inputs, int first) {
    typename Lanes::Ints total{};
    SPILLWAY_UNROLL
    for (int i = 0; i < Steps; ++i) {
        const int step = first + i;
        const int16_t* even = &inputs[2 * step];
        const int16_t* odd = even + group_columns / 2;
        total = Lanes::add_short_dot(total, Lanes::even_bytes(quants[step]),
                                     Lanes::broadcast_bytes(even));
        total = Lanes::add_short_dot(total, Lanes::odd_bytes(quants[step]),
                                     Lanes::broadcast_bytes(odd));
    }
    return total;
}

/// Adds one group's share to the running sums of some tokens, for `Lanes::count` rows.
template <class Lanes, Coding PanelCoding, class InputSpan>
SPILLWAY_INLINE void add_group(const PanelGroup& weights, int first_lane, const InputSpan* in,
                               int group, int tokens, float (*sums)[panel_rows]) {
    constexpr int steps = group_columns / 4;
    constexpr int parts = PanelCoding.parts();
    typename Lanes::Ints quants[steps];
    SPILLWAY_UNROLL
    for (int i = 0; i < steps; ++i) quants[i] = Lanes::load_bytes(weights.quants[i][first_lane]);

    for (int token = 0; token < tokens; ++token) {
        const InputSpan& span = in[token];
        auto sum = Lanes::load(sums[token] + first_lane);
        SPILLWAY_UNROLL
        for (int part = 0; part < parts; ++part) {
            const auto dots = dot_lanes<Lanes, PanelCoding, steps / parts>(
                quants, span.quants[group], part * steps / parts);
            const auto scales = Lanes::load(weights.scales[part] + first_lane) * span.scales[group];
            const float input_sum = (PanelCoding.halves ? span.half_sums[part] : span.sums)[group];
            sum = Lanes::add_product(sum, scales, dots);
            sum = Lanes::subtract_product(sum, Lanes::load(weights.offsets[part] + first_lane),
                                          input_sum);
        }
        Lanes::store(sums[token] + first_lane, sum);
    }
}

template <class Lanes, Coding PanelCoding>
void multiply_panel_tile(const Panel& panel, const ProductInput& in, int first_token,
                         const ProductOutput& out) {
    const int tokens = std::min(panel_tile_tokens, in.tokens - first_token);
    alignas(64) float sums[span_groups][panel_tile_tokens][panel_rows] = {};
    for (int group = 0; group < panel.group_count; ++group) {
        const auto* spans =
            &spans_for<PanelCoding>(in)[group / span_groups * in.tokens + first_token];
        const int place = group % span_groups;
        for (int lane = 0; lane < panel_rows; lane += Lanes::count) {
            add_group<Lanes, PanelCoding>(panel.groups[group], lane, spans, place, tokens,
                                          sums[place]);
        }
    }

    for (int token = 0; token < tokens; ++token) {
        alignas(64) float totals[panel_rows];
        for (int lane = 0; lane < panel_rows; lane += Lanes::count) {
            typename Lanes::Floats pairs[4];
            SPILLWAY_UNROLL
            for (int i = 0; i < 4; ++i) {
                pairs[i] =
                    Lanes::load(sums[i][token] + lane) + Lanes::load(sums[i + 4][token] + lane);
            }
            Lanes::store(totals + lane, (pairs[0] + pairs[2]) + (pairs[1] + pairs[3]));
        }
        out.put(first_token + token, {totals, static_cast<size_t>(panel.rows)});
    }
}

template <class Lanes, Coding... Codings>
void multiply_panel_of(const Panel& panel, const ProductInput& in, const ProductOutput& out) {
    for (int token = 0; token < in.tokens; token += panel_tile_tokens) {
        ((panel.coding == Codings ? multiply_panel_tile<Lanes, Codings>(panel, in, token, out)
                                  : void()),
         ...);
    }
}

template <class Lanes>
inline constexpr PanelKernel panel_kernel =
    multiply_panel_of<Lanes, four_bits, five_bits, six_bit_halves, signed_bytes, signed_halves>;

}  // namespace spillway::cpu::x86
