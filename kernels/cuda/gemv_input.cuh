// The input of the one-token product, as 16-bit integers. A block prepares it together in shared
// memory, normalising on the way if asked; each lane then keeps its own run in registers.
#pragma once

#include "cuda/instructions.cuh"
#include "views.h"

namespace spillway::cuda {

inline constexpr int run_columns = 64;
inline constexpr int run_slices = run_columns / quant::slice_weights;

/// Element i is `scale` * the i-th integer of `pairs`. Sized to keep reads free of bank conflicts.
struct alignas(16) InputRun {
    uint32_t pairs[run_columns / 2];
    int slice_sums[run_slices];
    float slice_totals[run_slices];  ///< The same.
    float scale;
    uint32_t padding[3];
};

/// Puts each eight elements in the order of quant::Picks.
__device__ __forceinline__ void interleave(InputRun& run) {
    const InputRun plain = run;
#pragma unroll
    for (int i = 0; i < run_columns / 2; ++i) {
        const int low = i / 4 * 4 + i % 4 / 2;
        run.pairs[i] =
            __byte_perm(plain.pairs[low], plain.pairs[low + 2], i % 2 == 0 ? 0x5410 : 0x7632);
    }
}

/// Eight neighbouring elements, the share of one thread.
struct Octet {
    float value[8];
};

/// The eight lanes of a run call this together.
__device__ __forceinline__ void quantize_octet(const Octet& octet, int index, InputRun* runs) {
    // Compared as integers, a NaN is the largest magnitude, and so reaches the result.
    uint32_t largest = 0;
#pragma unroll
    for (const float value : octet.value)
        largest = max(largest, __float_as_uint(value) & 0x7fffffffU);
#pragma unroll
    for (int distance = 1; distance < 8; distance *= 2)
        largest = max(largest, __shfl_xor_sync(all_lanes, largest, distance));
    const float scale = __uint_as_float(largest) * (1.0F / 32760);
    const float inverse = scale > 1e-30F ? __fdividef(1, scale) : 0;

    uint32_t pairs[4];
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        // Adding 1.5 * 2^23 rounds, and leaves the integer in the low bits.
        const auto rounded = [&](int at) {
            return __float_as_uint(fmaf(octet.value[at], inverse, 0x1.8p23F));
        };
        pairs[i] = __byte_perm(rounded(2 * i), rounded(2 * i + 1), 0x5410);
        sum = dot_low(pairs[i], 0x0101, sum);
    }
    sum += __shfl_xor_sync(all_lanes, sum, 1);

    InputRun& run = runs[index / 8];
    reinterpret_cast<uint4*>(run.pairs)[index % 8] = {pairs[0], pairs[1], pairs[2], pairs[3]};
    if (index % 2 == 0) {
        run.slice_sums[index % 8 / 2] = sum;
        run.slice_totals[index % 8 / 2] = static_cast<float>(sum);
    }
    if (index % 8 == 0) run.scale = scale;
}

/// Fills `count` runs, a multiple of four, with zeros beyond `width`. `load(index, counts)` gives
/// an octet; each thread has `Batch` of them on their way at once.
template <int Batch, class Load>
__device__ __forceinline__ void stage_octets(InputRun* runs, int count, int width, Load load) {
    const int threads = blockDim.x;
    for (int first = threadIdx.x; first < 8 * count; first += Batch * threads) {
        Octet octets[Batch];
#pragma unroll
        for (int i = 0; i < Batch; ++i) {
            const int index = first + i * threads;
            octets[i] = load(index, index < width / 8);
        }
#pragma unroll
        for (int i = 0; i < Batch; ++i) {
            if (first + i * threads < 8 * count)
                quantize_octet(octets[i], first + i * threads, runs);
        }
    }
}

__device__ __forceinline__ void stage_operand(InputRun* runs, int count, const Operand& in) {
    stage_octets<4>(runs, count, in.width, [&](int index, bool counts) {
        const uint4 halves = counts ? __ldg(static_cast<const uint4*>(in.data) + index) : uint4{};
        const float2 a = __half22float2(as_pair(halves.x));
        const float2 b = __half22float2(as_pair(halves.y));
        const float2 c = __half22float2(as_pair(halves.z));
        const float2 d = __half22float2(as_pair(halves.w));
        return Octet{{a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y}};
    });
}

/// Stages in * weight, and returns this thread's part of the sum of the squares of `in`. Dividing
/// by the root mean square can wait until the products are summed.
__device__ __forceinline__ float stage_weighted(InputRun* runs, int count,
                                                const Normalization& norm) {
    float squares = 0;
    stage_octets<2>(runs, count, norm.in.width, [&](int index, bool counts) {
        Octet octet;
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const auto load = [&](const float* all) {
                return counts ? __ldg(reinterpret_cast<const float4*>(all) + 2 * index + half)
                              : float4{};
            };
            const float4 x = load(norm.in.data);
            const float4 weight = load(norm.weight);
            squares += x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
            octet.value[4 * half] = x.x * weight.x;
            octet.value[4 * half + 1] = x.y * weight.y;
            octet.value[4 * half + 2] = x.z * weight.z;
            octet.value[4 * half + 3] = x.w * weight.w;
        }
        return octet;
    });
    return squares;
}

}  // namespace spillway::cuda
