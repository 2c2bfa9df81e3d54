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

void apply_gate(std::span<float> gate, const float* up, Activation activation) {
    for (size_t i = 0; i < gate.size(); ++i)
        gate[i] = gate[i] / (1 + std::exp(-activation.argument(gate[i]))) * up[i];
}

void attend(const HeadAttention& head, float* scratch, float* out) {
    std::array<float, max_head_size> elements{};
    const int length = head.quantized ? (head.size + 31) / 32 * 32 : head.size;
    const auto decode = [&](const uint16_t* rows, int slot) {
        const auto type = head.quantized ? quant::Q8_0::type : quant::F16::type;
        const auto* row = reinterpret_cast<const uint8_t*>(rows + slot * head.row_words());
        quant::dequantize(type, row, std::span(elements).first(length));
        return elements.data();
    };
    const std::span<float> scores(scratch, head.slots.size());
    for (size_t seen = 0; seen < scores.size(); ++seen) {
        const float* key = decode(head.keys, head.slots[seen]);
        float score = 0;
        for (int i = 0; i < head.size; ++i) score += head.query[i] * key[i];
        scores[seen] = score / std::sqrt(static_cast<float>(head.size));
    }

    const float highest = *std::max_element(scores.begin(), scores.end());
    float total = std::exp(head.sink - highest);
    std::fill_n(out, head.size, 0.0F);
    for (size_t seen = 0; seen < scores.size(); ++seen) {
        const float* value = decode(head.values, head.slots[seen]);
        const float weight = std::exp(scores[seen] - highest);
        total += weight;
        for (int i = 0; i < head.size; ++i) out[i] += weight * value[i];
    }
    for (int i = 0; i < head.size; ++i) out[i] /= total;
}

}  // namespace spillway::cpu::reference
