#include "cpu/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "quant/dequantize.h"

namespace spillway::cpu::reference {
namespace {

/// Eight running sums round less than one, and let the compiler use vectors.
float dot(std::span<const float> left, const float* right) {
    std::array<float, 8> sums{};
    size_t at = 0;
    for (; at + sums.size() <= left.size(); at += sums.size()) {
        for (size_t i = 0; i < sums.size(); ++i) sums[i] += left[at + i] * right[at + i];
    }
    float total = 0;
    for (; at < left.size(); ++at) total += left[at] * right[at];
    for (const float sum : sums) total += sum;
    return total;
}

}  // namespace

void multiply(const WeightMatrix& weights, const ProductInput& in, const ProductOutput& out,
              PanelGroup* /*panel*/) {
    const size_t stride = padded_width(weights.columns);
    std::vector<float> decoded(weights.columns);
    for (int row = 0; row < weights.rows; ++row) {
        quant::dequantize(weights.type, weights.data + row * weights.row_bytes, decoded);
        for (int token = 0; token < in.tokens; ++token) {
            out.put(token, row, dot(decoded, in.values + token * stride));
        }
    }
}

void apply_gate(std::span<float> gate, const float* up) {
    for (size_t i = 0; i < gate.size(); ++i) gate[i] = gate[i] / (1 + std::exp(-gate[i])) * up[i];
}

void attend(const HeadAttention& head, float* scratch, float* out) {
    const size_t stride = padded_width(head.size);
    const std::span<float> scores(scratch, head.slots.size());
    for (size_t seen = 0; seen < scores.size(); ++seen) {
        const uint16_t* key = head.keys + head.slots[seen] * stride;
        float score = 0;
        for (int i = 0; i < head.size; ++i) score += head.query[i] * quant::half_to_float(key[i]);
        scores[seen] = score / std::sqrt(static_cast<float>(head.size));
    }

    const float highest = *std::max_element(scores.begin(), scores.end());
    float total = 0;
    std::fill_n(out, head.size, 0.0F);
    for (size_t seen = 0; seen < scores.size(); ++seen) {
        const uint16_t* value = head.values + head.slots[seen] * stride;
        const float weight = std::exp(scores[seen] - highest);
        total += weight;
        for (int i = 0; i < head.size; ++i) out[i] += weight * quant::half_to_float(value[i]);
    }
    for (int i = 0; i < head.size; ++i) out[i] /= total;
}

}  // namespace spillway::cpu::reference
