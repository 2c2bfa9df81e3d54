// The terms in which every weight format is described, for host and CUDA code alike.
//
// A format is a struct with `type`, `name`, `block_weights`, `block_bytes` and one function,
// `unpack(block, index)`, which yields the block's index-th run of 16 weights. Integer formats
// also state their `zero` point. codebook.h adds to these terms.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define SPILLWAY_PORTABLE __host__ __device__ __forceinline__
#else
#define SPILLWAY_PORTABLE inline
#endif

namespace spillway::quant {

/// A tensor type's id in GGUF.
enum class WeightType : uint32_t {};

inline constexpr int slice_weights = 16;

/// Sixteen bytes, as little-endian words.
struct Words {
    uint32_t word[4];
};

/// Sixteen weights of an integer format: weight i is scale * (byte i of `quants` - zero) - min.
struct Slice {
    Words quants;
    float scale;
    float min;
};

/// The number of a slice, which acts as an int. A GPU lane decodes neighbouring slices: their high
/// bits depend on the lane, and their low ones are constants. Kept apart through shifts and masks,
/// the two parts let the compiler see which loads and scales the neighbours share.
class SliceIndex {
public:
    /// The two have no bit in common.
    // NOLINTNEXTLINE(google-explicit-constructor)
    SPILLWAY_PORTABLE SliceIndex(int variable, int constant = 0)
        : variable_(variable), constant_(constant) {}
    // NOLINTNEXTLINE(google-explicit-constructor)
    SPILLWAY_PORTABLE operator int() const { return variable_ + constant_; }
    SPILLWAY_PORTABLE SliceIndex operator>>(int bits) const {
        return {variable_ >> bits, constant_ >> bits};
    }
    SPILLWAY_PORTABLE SliceIndex operator&(int mask) const {
        return {variable_ & mask, constant_ & mask};
    }

    /// The element of this number, among some of `stride` bytes each.
    SPILLWAY_PORTABLE const uint8_t* in(const uint8_t* elements, int stride) const {
        return elements + variable_ * stride + constant_ * stride;
    }

private:
    int variable_;
    int constant_;
};

SPILLWAY_PORTABLE float half_to_float(uint16_t bits) {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(bits));
#else
    // Shifted into a float's fields, a half is too small by the difference of the exponent biases.
    uint32_t wide = static_cast<uint32_t>(bits & 0x7fffU) << 13;
    if ((bits & 0x7c00U) == 0x7c00U) wide |= 0x7f800000U;
    float value = 0;
    std::memcpy(&value, &wide, sizeof value);
    value = (bits & 0x7c00U) == 0 ? static_cast<float>(bits & 0x3ffU) * 0x1p-24F : value * 0x1p112F;
    return (bits & 0x8000U) != 0 ? -value : value;
#endif
}

SPILLWAY_PORTABLE float float_from_bits(uint32_t bits) {
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

/// `bytes` is even, as is the address of every block whose size is.
SPILLWAY_PORTABLE uint16_t load_u16(const uint8_t* bytes) {
#ifdef __CUDA_ARCH__
    return *reinterpret_cast<const uint16_t*>(bytes);
#else
    uint16_t value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return value;
#endif
}

/// From an address that is a multiple of `Alignment` (2 or 4).
template <int Alignment>
SPILLWAY_PORTABLE uint32_t load_u32(const uint8_t* bytes) {
#ifdef __CUDA_ARCH__
    if constexpr (Alignment == 4) return *reinterpret_cast<const uint32_t*>(bytes);
#endif
    return load_u16(bytes) | uint32_t{load_u16(bytes + 2)} << 16;
}

SPILLWAY_PORTABLE float load_half(const uint8_t* bytes) {
    return half_to_float(load_u16(bytes));
}

/// Sixteen bytes from an address that is a multiple of `Alignment` (1, 2, 4 or 16). On the GPU,
/// where blocks lie in padded shared memory, this may touch the four bytes that follow.
template <int Alignment>
SPILLWAY_PORTABLE Words load_words(const uint8_t* bytes) {
#ifdef __CUDA_ARCH__
    if constexpr (Alignment == 16) {
        const uint4 all = *reinterpret_cast<const uint4*>(bytes);
        return {{all.x, all.y, all.z, all.w}};
    } else if constexpr (Alignment == 4) {
        const auto* words = reinterpret_cast<const uint32_t*>(bytes);
        return {{words[0], words[1], words[2], words[3]}};
    } else {
        const auto skew = static_cast<uint32_t>(__cvta_generic_to_shared(bytes)) & (4U - Alignment);
        const auto* words = reinterpret_cast<const uint32_t*>(bytes - skew);
        Words result;
        for (int i = 0; i < 4; ++i) {
            result.word[i] = __funnelshift_r(words[i], words[i + 1], skew * 8);
        }
        return result;
    }
#else
    Words result{};
    std::memcpy(&result, bytes, sizeof result);
    return result;
#endif
}

/// From every byte, the `Bits` bits that start at bit `shift`.
template <int Bits>
SPILLWAY_PORTABLE Words bit_field(const Words& bytes, int shift) {
    constexpr uint32_t mask = 0x01010101U * ((1U << Bits) - 1);
    Words result{};
    for (int i = 0; i < 4; ++i) result.word[i] = (bytes.word[i] >> shift) & mask;
    return result;
}

/// Byte i is bit i of `bits`.
SPILLWAY_PORTABLE Words spread_bits(uint32_t bits) {
    Words result{};
    for (int i = 0; i < 4; ++i) {
        result.word[i] = (((bits >> (4 * i)) & 0xfU) * 0x00204081U) & 0x01010101U;
    }
    return result;
}

/// Every byte of `high` placed above the `LowBits` bits of the same byte of `low`.
template <int LowBits>
SPILLWAY_PORTABLE Words join_bits(const Words& low, const Words& high) {
    Words result{};
    for (int i = 0; i < 4; ++i) result.word[i] = low.word[i] | (high.word[i] << LowBits);
    return result;
}

/// Signed bytes as unsigned ones with a zero point of 128.
SPILLWAY_PORTABLE Words bias_signed(const Words& bytes) {
    Words result{};
    for (int i = 0; i < 4; ++i) result.word[i] = bytes.word[i] ^ 0x80808080U;
    return result;
}

}  // namespace spillway::quant
