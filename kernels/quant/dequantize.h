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
                    uint8_t quants[slice_weights];  // As bytes, so that the loop is vectorised.
                    std::memcpy(quants, &slice.quants, sizeof quants);
                    float* out = &weights[at];
                    for (int i = 0; i < slice_weights; ++i)
                        out[i] =
                            slice.scale * static_cast<float>(quants[i] - Format::zero) - slice.min;
                    at += slice_weights;
                }
            } else {
                weights[at++] = Format::value(blocks);
            }
        }
    });
}

}  // namespace spillway::quant
