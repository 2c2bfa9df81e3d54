// The arguments of kernels. A view owns nothing, and points into the memory of the device that
// runs the kernel.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "quant/q8_0.h"

/// For a loop whose reads a card should have in flight together.
#ifdef __CUDA_ARCH__
#define SPILLWAY_UNROLLED_BY_8 _Pragma("unroll 8")
#else
#define SPILLWAY_UNROLLED_BY_8
#endif

namespace spillway {

/// [rows][columns] in GGUF's layout. `data` is a multiple of 16, and kernels may read up to the
/// next one after the end.
struct WeightMatrix {
    const uint8_t* data = nullptr;
    quant::WeightType type{};
    int rows = 0;
    int columns = 0;
    size_t row_bytes = 0;
    bool on_host = false;  ///< In RAM rather than in the device's memory: only for a CpuAssist.
    float scale = 1;       ///< Multiplies every weight.
};

/// [tokens][width] F32, without gaps.
struct Activations {
    float* data = nullptr;
    int tokens = 0;
    int width = 0;
};

/// Rows are padded to a multiple of eight elements, so that each starts on a 16-byte boundary.
/// The padding must hold finite numbers; a kernel may write zeros there.
SPILLWAY_PORTABLE constexpr int padded_width(int width) {
    return (width + 7) & ~7;
}

/// The input of a matrix product: [tokens][padded_width(width)] in the device's own element type,
/// F32 on the CPU, and on CUDA F16 as half_operand.h extends it.
struct Operand {
    void* data = nullptr;
    int tokens = 0;
    int width = 0;
};

/// out = in / rms(in) * weight, for each token. `weight` is [in.width]. As the input of a product,
/// one without a weight means that `out` is filled already.
struct Normalization {
    Activations in;
    const float* weight = nullptr;
    float epsilon = 0;
    Operand out;
};

/// sum = (sum + in / rms(in) * weight) * *scale, for each token. A null `scale` stands for 1.
struct NormalizedSum {
    Activations in;
    const float* weight = nullptr;
    float epsilon = 0;
    Activations sum;
    const float* scale = nullptr;
};

SPILLWAY_PORTABLE float sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

SPILLWAY_PORTABLE float softplus(float x) {
    return x > 20 ? x : log1pf(expf(x));
}

/// f(x) = x * sigmoid(linear * x + cubic * x^3)
struct Activation {
    float linear = 1;
    float cubic = 0;

    [[nodiscard]] SPILLWAY_PORTABLE float argument(float x) const {
        return x * (linear + cubic * x * x);
    }
};
inline constexpr Activation silu{1, 0};
/// The usual approximation by tanh.
inline constexpr Activation gelu{1.5957691216F, 0.0713548163F};
/// So steep that the sigmoid is a step.
inline constexpr Activation relu{1e20F, 0};

inline constexpr int max_head_size = 576;

struct HeadShape {
    int heads = 0;
    int kv_heads = 0;
    int size = 0;
};

/// The length, in 16-bit words, of one head's key or value: F16 numbers, or whole blocks of Q8_0.
SPILLWAY_PORTABLE constexpr int kv_row_words(int head_size, bool quantized) {
    using Q8 = quant::Q8_0;
    const int blocks = (head_size + Q8::block_weights - 1) / Q8::block_weights;
    return quantized ? blocks * Q8::block_bytes / 2 : padded_width(head_size);
}

/// A cache that holds fewer slots than the context is a ring, and has a multiple of this many.
inline constexpr int kv_ring_step = 64;

/// One layer's keys and values, each [kv_heads][slots][kv_row_words]. Slot s is in row s % slots.
/// The two may be the same memory; see AttentionSettings::keys_are_values.
struct KvView {
    uint16_t* keys = nullptr;
    uint16_t* values = nullptr;
    int slots = 0;  ///< If quantized, a multiple of 8: each head then starts on 16 bytes.
    bool quantized = false;
};

/// Slot from[i] is copied to slot first + i, in order. `from` rises, and starts at `first` or
/// later.
struct SlotMoves {
    static constexpr int capacity = 64;
    int32_t first = 0;
    int32_t count = 0;
    int32_t from[capacity] = {};
};

/// Where a batch lies in the KV cache. Token i has slot first_slot + i and sees no later slot. Of
/// the others it sees all below mask_start, and slot mask_start + b if bit b of its mask row is
/// set.
struct BatchSlots {
    int32_t first_slot = 0;
    int32_t mask_start = 0;  ///< The end of the batch if it is a chain: then there is no mask.
    int32_t mask_words = 0;  ///< The length of a mask row.
};

/// All that varies from pass to pass lies behind the pointers, so a recorded pass can be replayed.
struct BatchView {
    int tokens = 0;
    const BatchSlots* slots = nullptr;
    const int32_t* positions = nullptr;  ///< [tokens]
    const uint32_t* mask = nullptr;      ///< [tokens][mask_words]
};

}  // namespace spillway
