// Unquantised formats. A block is one weight, so a row may have any length.
#pragma once

#include "quant/slice.h"

namespace spillway::quant {

struct F32 {
    static constexpr WeightType type{0};
    static constexpr const char* name = "F32";
    static constexpr int block_weights = 1;
    static constexpr int block_bytes = 4;

    SPILLWAY_PORTABLE static float value(const uint8_t* block) {
#ifdef __CUDA_ARCH__
        return *reinterpret_cast<const float*>(block);
#else
        float result = 0;
        std::memcpy(&result, block, sizeof result);
        return result;
#endif
    }
};

struct F16 {
    static constexpr WeightType type{1};
    static constexpr const char* name = "F16";
    static constexpr int block_weights = 1;
    static constexpr int block_bytes = 2;

    SPILLWAY_PORTABLE static float value(const uint8_t* block) { return load_half(block); }
};

/// The top half of an F32.
struct BF16 {
    static constexpr WeightType type{30};
    static constexpr const char* name = "BF16";
    static constexpr int block_weights = 1;
    static constexpr int block_bytes = 2;

    SPILLWAY_PORTABLE static float value(const uint8_t* block) {
        return float_from_bits(uint32_t{load_u16(block)} << 16);
    }
};

}  // namespace spillway::quant
