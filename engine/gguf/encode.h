#pragma once

#include <span>
#include <vector>

#include "quant/slice.h"

namespace spillway::gguf {

/// The bytes of `weights`, a whole number of blocks, as F32, F16 or Q8_0.
std::vector<uint8_t> encode_weights(quant::WeightType type, std::span<const float> weights);

}  // namespace spillway::gguf
