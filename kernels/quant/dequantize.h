#pragma once

#include <span>

#include "quant/formats.h"

namespace spillway::quant {

/// Decodes `weights.size()` weights, a whole number of blocks, on the host.
inline void dequantize(WeightType type, const uint8_t* blocks, std::span<float> weights) {
    Formats::with(type, [&]<class Format>(Format) {
        for (size_t at = 0; at < weights.size(); blocks += Format::block_bytes) {
            if constexpr (is_quantized<Format>) {
                for (int index = 0; index < Format::block_weights / slice_weights; ++index) {
                    const Slice slice = unpack<Format>(blocks, index, host_codebook<Format>());
                    for (int i = 0; i < slice_weights; ++i) {
                        const int quant = (slice.quants.word[i / 4] >> (8 * (i % 4))) & 0xff;
                        weights[at++] =
                            slice.scale * static_cast<float>(quant - Format::zero) - slice.min;
                    }
                }
            } else {
                weights[at++] = Format::value(blocks);
            }
        }
    });
}

}  // namespace spillway::quant
