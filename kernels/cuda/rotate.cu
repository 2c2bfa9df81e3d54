// Rotary positions, and the write to the KV cache. One thread has one pair of elements.
#include "cuda/instructions.cuh"
#include "cuda/launch.h"

namespace spillway::cuda {
namespace {

constexpr int threads = 256;

__global__ void __launch_bounds__(threads)
    rotate_kernel(Activations qkv, HeadShape shape, Rotation rotation, BatchView batch, KvView cache) {
    const int token = blockIdx.x;
    const int head_pairs = ceil_div(shape.size, 2);
    const int head = (blockIdx.y * threads + threadIdx.x) / head_pairs;
    const int pair = (blockIdx.y * threads + threadIdx.x) % head_pairs;
    const int first_value_head = shape.heads + shape.kv_heads;
    if (head >= first_value_head + shape.kv_heads) return;

    float* elements = qkv.data + static_cast<size_t>(token) * qkv.width + head * shape.size + 2 * pair;
    const bool whole = 2 * pair + 1 < shape.size;
    const int slot = batch.slots->first_slot + token;
    float2 x = {elements[0], whole ? elements[1] : 0};
    if (head < first_value_head && pair < rotation.pairs) {
        float sine = 0;
        float cosine = 0;
        sincosf(static_cast<float>(batch.positions[token]) * rotation.frequencies[pair], &sine, &cosine);
        x = {x.x * cosine - x.y * sine, x.x * sine + x.y * cosine};
    }

    if (head < shape.heads) {
        elements[0] = x.x;
        if (whole) elements[1] = x.y;
        return;
    }
    const size_t row = static_cast<size_t>((head - shape.heads) % shape.kv_heads) * cache.slots + slot;
    uint16_t* to = (head < first_value_head ? cache.keys : cache.values) + row * padded_width(shape.size);
    reinterpret_cast<__half2*>(to)[pair] = {to_half(x.x), to_half(x.y)};
}

}  // namespace

cudaError_t rotate_and_store(const LaunchContext& context, Activations qkv, HeadShape shape,
                             Rotation rotation, BatchView batch, KvView cache) {
    const int pairs = (shape.heads + 2 * shape.kv_heads) * ceil_div(shape.size, 2);
    rotate_kernel<<<dim3(batch.tokens, ceil_div(pairs, threads)), threads, 0, context.stream>>>(
        qkv, shape, rotation, batch, cache);
    return cudaGetLastError();
}

}  // namespace spillway::cuda
