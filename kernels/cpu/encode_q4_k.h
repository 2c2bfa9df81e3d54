#pragma once

#include <span>

#include "quant/q4_k.h"

namespace spillway::cpu {

/// Writes the block that comes closest to these weights, as far as a short search finds.
void encode_q4_k(std::span<const float, quant::Q4_K::block_weights> weights, uint8_t* block);

}  // namespace spillway::cpu
