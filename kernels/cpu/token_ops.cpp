#include "cpu/token_ops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace spillway::cpu {
namespace {

void store_row(std::span<const float> elements, bool quantized, uint16_t* row) {
    if (!quantized) {
        std::transform(elements.begin(), elements.end(), row, float_to_half);
        return;
    }
    using quant::Q8_0;
    for (size_t at = 0; at < elements.size();
         at += Q8_0::block_weights, row += Q8_0::block_bytes / 2) {
        const auto block =
            elements.subspan(at, std::min<size_t>(Q8_0::block_weights, elements.size() - at));
        float largest = 0;
        for (const float element : block)
            largest = std::isnan(element) ? element : std::max(largest, std::fabs(element));
        const float inverse = largest > 1e-30F ? 127 / largest : 0;
        row[0] = float_to_half(largest / 127);
        std::transform(
            block.begin(), block.end(), reinterpret_cast<int8_t*>(row + 1),
            [&](float element) { return static_cast<int8_t>(std::lrint(element * inverse)); });
    }
}

}  // namespace

uint16_t float_to_half(float value) {
    const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000U;
    const float magnitude = std::fabs(value);
    if (std::isnan(value)) return sign | 0x7e00U;
    if (magnitude >= 65520.0F) return sign | 0x7c00U;
    if (magnitude < 0x1p-14F) {
        // Floats from 0.5 to 1 are spaced like subnormal halves, so the addition does the rounding.
        return sign | (std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F));
    }
    const uint32_t rebiased = std::bit_cast<uint32_t>(magnitude) - ((127U - 15U) << 23);
    const uint32_t odd = (rebiased >> 13) & 1U;
    return sign | ((rebiased + 0xfffU + odd) >> 13);
}

void normalize(std::span<const float> in, const float* weight, float epsilon, float* out) {
    double squares = 0;
    for (const float value : in) squares += static_cast<double>(value) * value;
    const double mean = squares / static_cast<double>(in.size());
    const auto scale = static_cast<float>(1 / std::sqrt(mean + epsilon));
    for (size_t i = 0; i < in.size(); ++i) out[i] = in[i] * scale * weight[i];
}

void rotate(float* qkv, HeadShape shape, Rotation rotation, int position) {
    for (int pair = 0; pair < rotation.pairs; ++pair) {
        const float angle = static_cast<float>(position) * rotation.frequencies[pair];
        const float cosine = std::cos(angle);
        const float sine = std::sin(angle);
        for (int head = 0; head < shape.heads + shape.kv_heads; ++head) {
            float* elements = &qkv[head * shape.size + 2 * pair];
            const float x = elements[0];
            const float y = elements[1];
            elements[0] = x * cosine - y * sine;
            elements[1] = x * sine + y * cosine;
        }
    }
}

void store_keys_and_values(const float* qkv, HeadShape shape, KvView cache, int slot) {
    const size_t size = shape.size;
    for (int head = 0; head < shape.kv_heads; ++head) {
        const float* key = qkv + (shape.heads + head) * size;
        const float* value = key + shape.kv_heads * size;
        const size_t at = (static_cast<size_t>(head) * cache.slots + slot) *
                          kv_row_words(shape.size, cache.quantized);
        store_row({key, size}, cache.quantized, cache.keys + at);
        store_row({value, size}, cache.quantized, cache.values + at);
    }
}

void move_slots(KvView cache, HeadShape shape, const SlotMoves& moves) {
    const size_t row_words = kv_row_words(shape.size, cache.quantized);
    for (uint16_t* heads : {cache.keys, cache.values}) {
        for (int head = 0; head < shape.kv_heads; ++head) {
            uint16_t* rows = heads + head * row_words * cache.slots;
            for (int i = 0; i < moves.count; ++i) {
                std::memmove(rows + (moves.first + i) * row_words, rows + moves.from[i] * row_words,
                             row_words * sizeof(uint16_t));
            }
        }
    }
}

std::span<const int32_t> list_visible_slots(const BatchView& batch, int token, int32_t* room) {
    const auto [first_slot, mask_start, mask_words] = *batch.slots;
    const int own = first_slot + token;
    size_t count = std::min(mask_start, own);
    std::iota(room, room + count, 0);
    for (int bit = 0; mask_start + bit < own; ++bit) {
        const uint32_t word = batch.mask[token * mask_words + bit / 32];
        if (((word >> (bit % 32)) & 1U) != 0) room[count++] = mask_start + bit;
    }
    room[count++] = own;
    return {room, count};
}

}  // namespace spillway::cpu
