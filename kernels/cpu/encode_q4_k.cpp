#include "cpu/encode_q4_k.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/token_ops.h"

namespace spillway::cpu {
namespace {

constexpr size_t group_weights = 32;
constexpr size_t block_groups = 8;
using Group = std::span<const float, group_weights>;

/// weight = scale * level - min, for levels of 0 to 15. Neither is negative.
struct Ladder {
    float scale = 0;
    float min = 0;
};

/// The nearest of 0 to `top`; 0 for a NaN.
int nearest_level(float value, float top) {
    return static_cast<int>(std::min(std::max(0.0F, value + 0.5F), top));
}

std::array<int, group_weights> levels_on(Ladder ladder, Group weights) {
    const float per_unit = ladder.scale > 0 ? 1 / ladder.scale : 0;
    std::array<int, group_weights> levels{};
    for (size_t i = 0; i < group_weights; ++i)
        levels[i] = nearest_level((weights[i] + ladder.min) * per_unit, 15);
    return levels;
}

/// Starts from the weights' range, then alternates between rounding and a least-squares fit.
Ladder fit_ladder(Group weights) {
    const auto [lowest, highest] = std::minmax_element(weights.begin(), weights.end());
    const float min = std::max(0.0F, -*lowest);
    Ladder ladder{(*highest + min) / 15.3F, min};
    for (int round = 0; round < 3; ++round) {
        const std::array<int, group_weights> levels = levels_on(ladder, weights);
        int sum_l = 0;
        int sum_ll = 0;
        float sum_w = 0;
        float sum_lw = 0;
        for (size_t i = 0; i < group_weights; ++i) {
            sum_l += levels[i];
            sum_ll += levels[i] * levels[i];
            sum_w += weights[i];
            sum_lw += static_cast<float>(levels[i]) * weights[i];
        }
        const auto spread = static_cast<float>(int{group_weights} * sum_ll - sum_l * sum_l);
        if (spread == 0) break;
        const float scale = (group_weights * sum_lw - static_cast<float>(sum_l) * sum_w) / spread;
        const Ladder fitted{scale, (scale * static_cast<float>(sum_l) - sum_w) / group_weights};
        if (fitted.min < 0) break;
        ladder = fitted;
    }
    return ladder;
}

/// Rounds one member of each ladder to six bits times a shared unit, which it returns as F16.
uint16_t share_unit(std::array<Ladder, block_groups>& ladders, float Ladder::*member,
                    std::array<int, block_groups>& multiples) {
    float largest = 0;
    for (const Ladder& ladder : ladders) largest = std::max(largest, ladder.*member);
    const uint16_t half = float_to_half(largest / 63);
    const float unit = quant::half_to_float(half);
    for (size_t i = 0; i < block_groups; ++i) {
        multiples[i] = unit > 0 ? nearest_level(ladders[i].*member / unit, 63) : 0;
        ladders[i].*member = unit * static_cast<float>(multiples[i]);
    }
    return half;
}

}  // namespace

void encode_q4_k(std::span<const float, quant::Q4_K::block_weights> weights, uint8_t* block) {
    const auto group = [&](size_t i) { return Group(&weights[i * group_weights], group_weights); };
    std::array<Ladder, block_groups> ladders;
    for (size_t i = 0; i < block_groups; ++i) ladders[i] = fit_ladder(group(i));

    // The layout is described in quant/k_header.h and quant/q4_k.h.
    std::array<int, block_groups> scales{};
    std::array<int, block_groups> mins{};
    const std::array units{share_unit(ladders, &Ladder::scale, scales),
                           share_unit(ladders, &Ladder::min, mins)};
    std::memcpy(block, units.data(), sizeof units);
    for (size_t i = 0; i < 4; ++i) {
        block[4 + i] = scales[i] | (scales[i + 4] >> 4) << 6;
        block[8 + i] = mins[i] | (mins[i + 4] >> 4) << 6;
        block[12 + i] = (scales[i + 4] & 15) | (mins[i + 4] & 15) << 4;

        const auto low = levels_on(ladders[2 * i], group(2 * i));
        const auto high = levels_on(ladders[2 * i + 1], group(2 * i + 1));
        for (size_t j = 0; j < group_weights; ++j)
            block[16 + group_weights * i + j] = low[j] | high[j] << 4;
    }
}

}  // namespace spillway::cpu
