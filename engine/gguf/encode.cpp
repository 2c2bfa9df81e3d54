#include "gguf/encode.h"

#include <algorithm>
#include <cmath>

#include "cpu/token_ops.h"
#include "gguf/type_names.h"
#include "quant/formats.h"
#include "spillway/error.h"

namespace spillway::gguf {
namespace {

void append_half(std::vector<uint8_t>& bytes, float value) {
    const uint16_t bits = cpu::float_to_half(value);
    bytes.push_back(static_cast<uint8_t>(bits));
    bytes.push_back(static_cast<uint8_t>(bits >> 8));
}

void append_q8_block(std::vector<uint8_t>& bytes, std::span<const float> weights) {
    float largest = 0;
    for (const float weight : weights) largest = std::max(largest, std::abs(weight));
    const float scale = largest / 127;
    const float inverse = std::isnormal(scale) ? 1 / scale : 0;
    append_half(bytes, scale);
    for (const float weight : weights) {
        bytes.push_back(static_cast<uint8_t>(std::lround(weight * inverse)));
    }
}

}  // namespace

std::vector<uint8_t> encode_weights(quant::WeightType type, std::span<const float> weights) {
    std::vector<uint8_t> bytes;
    if (type == quant::F32::type) {
        const auto* first = reinterpret_cast<const uint8_t*>(weights.data());
        bytes.assign(first, first + weights.size_bytes());
    } else if (type == quant::F16::type) {
        for (const float weight : weights) append_half(bytes, weight);
    } else if (type == quant::Q8_0::type) {
        for (size_t at = 0; at < weights.size(); at += quant::Q8_0::block_weights) {
            append_q8_block(bytes, weights.subspan(at, quant::Q8_0::block_weights));
        }
    } else {
        throw Error("Spillway cannot write " + type_name(type) + " weights.");
    }
    return bytes;
}

}  // namespace spillway::gguf
