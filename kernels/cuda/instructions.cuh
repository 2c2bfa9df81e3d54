// Wrappers for the Ampere instructions that the kernels are built from.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

namespace spillway::cuda {

inline constexpr int warp_lanes = 32;
inline constexpr unsigned all_lanes = 0xffffffffU;
inline constexpr int prefetch_line_bytes = 64;
/// What one block may have on every supported card.
inline constexpr int max_shared_bytes = 99 * 1024;

__host__ __device__ constexpr int ceil_div(int value, int divisor) {
    return (value + divisor - 1) / divisor;
}

// In a tensor-core fragment, the four lanes of a quad share a row of A, a column of B and a row of
// the result.
__device__ inline int quad() {
    return threadIdx.x % warp_lanes / 4;
}
__device__ inline int lane_in_quad() {
    return threadIdx.x % 4;
}
__device__ inline int warp_index() {
    return threadIdx.x / warp_lanes;
}

__device__ inline uint32_t shared_address(const void* pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Starts to fill 16 bytes of shared memory: `bytes` from global memory, then zeros. Going through
/// L1 pays where separate copies share the cache's 32-byte sectors.
template <bool ThroughL1 = false>
__device__ inline void copy_async(uint32_t shared, const void* global, int bytes = 16) {
    if constexpr (ThroughL1) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(global),
                     "r"(bytes)
                     : "memory");
    } else {
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared),
                     "l"(global), "r"(bytes)
                     : "memory");
    }
}

template <bool ThroughL1 = false>
__device__ inline void copy_async(void* shared, const void* global, int bytes = 16) {
    copy_async<ThroughL1>(shared_address(shared), global, bytes);
}

/// The same for data that is read only once, which is then the first to leave the L2 cache.
template <bool ThroughL1>
__device__ inline void copy_async_once(uint32_t shared, const void* global) {
    uint64_t policy = 0;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    if constexpr (ThroughL1) {
        asm volatile("cp.async.ca.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(shared),
                     "l"(global), "l"(policy)
                     : "memory");
    } else {
        asm volatile(
            "cp.async.cg.shared.global.L2::cache_hint.L2::128B [%0], [%1], 16, %2;" ::"r"(shared),
            "l"(global), "l"(policy)
            : "memory");
    }
}

/// Hides how two addresses were worked out. The compiler then keeps constants that are added to
/// them in the instructions, instead of folding each into a new sum.
__device__ inline void settle_addresses(uint32_t& shared, const uint8_t*& global) {
    asm("" : "+r"(shared), "+l"(global));
}

/// Keeps the assembler from splitting an address into a uniform and a lane's part. With that,
/// CUDA 13.0 turns `copy_async_once` into an illegal instruction for sm_90.
__device__ inline uint32_t as_one_register(uint32_t shared) {
    return __shfl_sync(all_lanes, shared, threadIdx.x);
}

__device__ inline void prefetch_to_l2(const void* global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

__device__ inline void prefetch_to_l1(const void* global) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(global));
}

/// Closes a group of this thread's copies.
__device__ inline void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits until no more than `Pending` groups are unfinished.
template <int Pending>
__device__ inline void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// sum[16][8] += a[16][16] * b[16][8], F16 into F32. A lane's sums are columns 2 * lane_in_quad()
/// and the next, of row quad() and then of row quad() + 8.
__device__ inline void mma(float (&sum)[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3,
                           uint32_t b0, uint32_t b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

/// sum[16][8] += a[16][8] * b[8][8], in TF32: F32's range, and its first ten bits of fraction. `a`
/// is laid out as a sum is. A lane gives rows 2 * lane_in_quad() and the next of b's column quad().
__device__ inline void mma_tf32(float (&sum)[4], const float (&a)[4], float b0, float b1) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[2])), "r"(__float_as_uint(a[1])),
          "r"(__float_as_uint(a[3])), "r"(__float_as_uint(b0)), "r"(__float_as_uint(b1)));
}

/// Rounds to the nearest, where `mma_tf32` would cut the other bits off.
__device__ inline float to_tf32(float value) {
    uint32_t bits = 0;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return __uint_as_float(bits);
}

/// sum + two signed 16-bit integers times the low, or the high, two of four unsigned bytes.
__device__ inline int dot_low(uint32_t pair, uint32_t bytes, int sum) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(pair), "r"(bytes));
    return sum;
}
__device__ inline int dot_high(uint32_t pair, uint32_t bytes, int sum) {
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(pair), "r"(bytes));
    return sum;
}

/// Four 8 x 8 F16 matrices as fragments. Lane l gives the address of row l % 8 of matrix l / 8.
__device__ inline uint4 load_fragments(const void* row) {
    uint4 f;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(f.x), "=r"(f.y), "=r"(f.z), "=r"(f.w)
                 : "r"(shared_address(row))
                 : "memory");
    return f;
}

__device__ inline uint4 load_fragments_transposed(const void* row) {
    uint4 f;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(f.x), "=r"(f.y), "=r"(f.z), "=r"(f.w)
                 : "r"(shared_address(row))
                 : "memory");
    return f;
}

__device__ inline uint32_t as_word(__half2 pair) {
    return *reinterpret_cast<uint32_t*>(&pair);
}
__device__ inline __half2 as_pair(uint32_t word) {
    return *reinterpret_cast<__half2*>(&word);
}

/// For keys and values. An outlier beyond F16's range becomes its largest number rather than
/// infinity. NaN stays NaN.
__device__ inline __half to_half(float value) {
    return __float2half_rn(fabsf(value) > 65504.0F ? copysignf(65504.0F, value) : value);
}

__device__ inline float warp_sum(float value) {
    for (int distance = warp_lanes / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(all_lanes, value, distance);
    }
    return value;
}

__device__ inline float warp_max(float value) {
    for (int distance = warp_lanes / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(all_lanes, value, distance));
    return value;
}

/// Adds each of `Count` values over the warp. Lane l gets the total of value l * Count / 32.
template <int Count>
__device__ __forceinline__ float warp_sums(float (&values)[Count]) {
#pragma unroll
    for (int distance = warp_lanes / 2, half = Count / 2; distance > 0; distance /= 2, half /= 2) {
        const bool upper = (threadIdx.x & distance) != 0;
#pragma unroll
        for (int i = 0; i < max(half, 1); ++i) {
            const float kept = upper ? values[i + half] : values[i];
            const float given = upper ? values[i] : values[i + half];
            values[i] = kept + __shfl_xor_sync(all_lanes, given, distance);
        }
    }
    return values[0];
}

/// For a block of whole warps, and at most once in a kernel.
__device__ inline float block_sum(float value) {
    __shared__ float warp_sums[warp_lanes];
    const unsigned lane = threadIdx.x % warp_lanes;
    value = warp_sum(value);
    if (lane == 0) warp_sums[warp_index()] = value;
    __syncthreads();
    return warp_sum(lane < blockDim.x / warp_lanes ? warp_sums[lane] : 0);
}

}  // namespace spillway::cuda
