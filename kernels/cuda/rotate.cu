// Rotary positions, and the write to the KV cache. One thread has one pair of elements.
#include "cuda/instructions.cuh"
#include "cuda/launch.h"

namespace spillway::cuda {
namespace {

constexpr int threads = 256;
constexpr int block_pairs = quant::Q8_0::block_weights / 2;

/// A head gets whole half-warps, each of which has one block of Q8_0.
__host__ __device__ int threads_per_head(const HeadShape& shape) {
    return ceil_div(shape.size, 2 * block_pairs) * block_pairs;
}

__device__ void store_quantized(float2 x, int pair, uint16_t* row) {
    const unsigned half_warp = 0xffffU << (threadIdx.x & block_pairs);
    // Compared as integers, a NaN is the largest magnitude, and so reaches the result.
    const float largest = __uint_as_float(__reduce_max_sync(
        half_warp, max(__float_as_uint(fabsf(x.x)), __float_as_uint(fabsf(x.y)))));
    const float inverse = largest > 1e-30F ? 127 / largest : 0;
    uint16_t* block = row + pair / block_pairs * (1 + block_pairs);
    if (pair % block_pairs == 0) block[0] = __half_as_ushort(to_half(largest / 127));
    block[1 + pair % block_pairs] =
        __byte_perm(__float2int_rn(x.x * inverse), __float2int_rn(x.y * inverse), 0x40);
}

__global__ void __launch_bounds__(threads)
    rotate_kernel(Activations qkv, HeadShape shape, Rotation rotation, BatchView batch,
                  KvView cache) {
    const int token = blockIdx.x;
    const int head_pairs = threads_per_head(shape);
    const int head = (blockIdx.y * threads + threadIdx.x) / head_pairs;
    const int pair = (blockIdx.y * threads + threadIdx.x) % head_pairs;
    const int first_value_head = shape.heads + shape.kv_heads;
    if (head >= first_value_head + shape.kv_heads) return;

    float* elements =
        qkv.data + static_cast<size_t>(token) * qkv.width + head * shape.size + 2 * pair;
    const bool exists = 2 * pair < shape.size;
    const bool whole = 2 * pair + 1 < shape.size;
    const int slot = batch.slots->first_slot + token;
    float2 x = {exists ? elements[0] : 0, whole ? elements[1] : 0};
    if (head < first_value_head && pair < rotation.pairs) {
        float sine = 0;
        float cosine = 0;
        sincosf(static_cast<float>(batch.positions[token]) * rotation.frequencies[pair], &sine,
                &cosine);
        x = {x.x * cosine - x.y * sine, x.x * sine + x.y * cosine};
    }

    if (head < shape.heads) {
        if (exists) elements[0] = x.x;
        if (whole) elements[1] = x.y;
        return;
    }
    const size_t row =
        static_cast<size_t>((head - shape.heads) % shape.kv_heads) * cache.slots + slot;
    uint16_t* to = (head < first_value_head ? cache.keys : cache.values) +
                   row * kv_row_words(shape.size, cache.quantized);
    if (cache.quantized) {
        store_quantized(x, pair, to);
    } else if (exists) {
        reinterpret_cast<__half2*>(to)[pair] = {to_half(x.x), to_half(x.y)};
    }
}

}  // namespace

cudaError_t rotate_and_store(const LaunchContext& context, Activations qkv, HeadShape shape,
                             Rotation rotation, BatchView batch, KvView cache) {
    const int pairs = (shape.heads + 2 * shape.kv_heads) * threads_per_head(shape);
    rotate_kernel<<<dim3(batch.tokens, ceil_div(pairs, threads)), threads, 0, context.stream>>>(
        qkv, shape, rotation, batch, cache);
    return cudaGetLastError();
}

}  // namespace spillway::cuda
