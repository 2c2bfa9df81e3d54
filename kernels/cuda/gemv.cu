// Matrix product for up to eight tokens, bound by the speed of memory. A block has one tile, and
// its warps take the spans of the rows in turn, so that together they read long runs of bytes.
#include "cuda/weight_tile.cuh"

namespace spillway::cuda {
namespace {

constexpr int max_warps = 8;
#ifndef GEMV_STAGES
#define GEMV_STAGES 2
#endif
constexpr int stages = GEMV_STAGES;
constexpr int span_bytes = 272;

template <class Format>
__device__ __forceinline__ void sum_spans(const Panel& panel, const Operand& in, uint8_t* shared,
                                          float (&sums)[2][4]) {
    using Tile = WeightTile<Format, span_bytes>;
    using Layout = typename Tile::Layout;
    constexpr int slices = Layout::columns / step_columns;  // For each lane, side by side.

    const Tile tile(panel, 0);
    const int warps = blockDim.x / warp_lanes;
    const int spans = ceil_div(in.width, Layout::columns);
    uint8_t* ring = shared + warp_index() * stages * Layout::tile_bytes;
    const auto fetch = [&](int stage, int span) {
        if (span < spans) tile.fetch(ring + stage * Layout::tile_bytes, span);
        commit_copies();
    };
#pragma unroll
    for (int stage = 0; stage < stages; ++stage) fetch(stage, warp_index() + stage * warps);

    // A quad supplies one token's activations, in chunks of eight. Quads beyond the last token make
    // sums that are dropped, and chunks beyond the last meet zero weights, so any finite numbers
    // do.
    const int chunks = padded_width(in.width) / 8;
    const uint4* token = static_cast<const uint4*>(in.data) + min(quad(), in.tokens - 1) * chunks;

    for (int span = warp_index(), stage = 0; span < spans; span += warps) {
        const int first_chunk = span * (Layout::columns / 8) + lane_in_quad() * 2 * slices;
        uint4 activations[2 * slices];
#pragma unroll
        for (int i = 0; i < 2 * slices; ++i) {
            activations[i] = __ldg(Layout::divides_rows ? token + first_chunk + i
                                                        : token + min(first_chunk + i, chunks - 1));
        }
        wait_for_copies<stages - 1>();
        __syncwarp();
#pragma unroll
        for (int i = 0; i < slices; ++i) {
            Halves weights[2];
            tile.decode(ring + stage * Layout::tile_bytes, span, {lane_in_quad() * slices, i},
                        weights);
            multiply_half_step(sums[0], weights, 0, activations[2 * i]);
            multiply_half_step(sums[1], weights, 1, activations[2 * i + 1]);
        }
        __syncwarp();
        fetch(stage, span + stages * warps);
        stage = stage + 1 == stages ? 0 : stage + 1;
    }
}

#ifndef GEMV_BLOCKS
#define GEMV_BLOCKS 2
#endif
/// Shared memory holds each warp's sums, and after them its ring.
__global__ void __launch_bounds__(max_warps* warp_lanes, GEMV_BLOCKS)
    gemv_kernel(const __grid_constant__ Product product) {
    extern __shared__ float4 warp_sums[];
    auto* rings = reinterpret_cast<uint8_t*>(warp_sums + blockDim.x);

    const Panel panel(product, blockIdx.x, 1);
    float sums[2][4] = {};  // Two chains, so that one mma need not wait for the last.
    quant::Formats::with(panel.matrix().type, [&]<class Format>(Format) {
        sum_spans<Format>(panel, product.in, rings, sums);
    });

    warp_sums[threadIdx.x] = {sums[0][0] + sums[1][0], sums[0][1] + sums[1][1],
                              sums[0][2] + sums[1][2], sums[0][3] + sums[1][3]};
    __syncthreads();
    if (warp_index() != 0) return;
    float total[4] = {};
    for (unsigned thread = threadIdx.x; thread < blockDim.x; thread += warp_lanes) {
        const float4 part = warp_sums[thread];
        total[0] += part.x;
        total[1] += part.y;
        total[2] += part.z;
        total[3] += part.w;
    }
    with_epilogue(product.epilogue, [&]<Epilogue Kind>() { panel.write<Kind>(0, 0, total); });
}

}  // namespace

cudaError_t launch_gemv(const LaunchContext& context, const Product& product) {
    if (const cudaError_t status = allow_large_shared_memory<gemv_kernel>()) return status;
    const int tiles = product.total_panels(1);
    // Where tiles alone fill the card, fewer warps with longer runs keep their rings fuller.
    int warps = tiles >= 4 * context.multiprocessors ? max_warps / 2 : max_warps;
#ifdef SPILLWAY_TUNE
    if (const char* w = getenv("GEMV_WARPS")) warps = atoi(w);
#endif
    const int tile_bytes = max_over_formats(
        product, []<class Format>(Format) { return Span<Format, span_bytes>::tile_bytes; });
    const size_t shared_bytes =
        warps * (warp_lanes * sizeof(float4) + stages * tile_bytes) + staging_slack_bytes;
    gemv_kernel<<<tiles, warps * warp_lanes, shared_bytes, context.stream>>>(product);
    return cudaGetLastError();
}

}  // namespace spillway::cuda
