// Tiled matrix product with the decoding of weights fused in. The warps of a block have their own
// rows and share the activations. The grid is [token tiles][panels][splits of the columns].
#pragma once

#include "cuda/weight_tile.cuh"

namespace spillway::cuda {

/// A block is `Warps` x `Tiles` tiles of rows by `Tokens` tokens. Activations are staged up to
/// `StageColumns` at a time, and `Blocks` blocks should fit the registers of a multiprocessor.
template <int Warps, int Tiles, int Tokens, int StageColumns, int Blocks>
struct GemmShape {
    static constexpr int threads = Warps * warp_lanes;
    static constexpr int warp_tiles = Tiles;
    static constexpr int panel_tiles = Warps * Tiles;
    static constexpr int tokens = Tokens;
    static constexpr int octets = Tokens / 8;
    static constexpr int blocks = Blocks;
    /// Measured: the blocks of 64 tokens leave so little L1 that weights are better off without it.
    static constexpr bool through_l1 = Tokens != 64;

    /// The largest tile has no registers to spare.
    static constexpr bool takes_experts = Tokens <= 64;

    using Sums = float[Tiles][octets][4];

    /// Shared memory holds two stages of activations, then two of weights, then any codebook.
    template <class Format>
    struct Staging {
        using Layout = Span<Format>;
        static constexpr int columns =
            StageColumns < Layout::columns ? StageColumns : Layout::columns;
        static constexpr int activation_bytes = Tokens * columns * 2;
        static constexpr int weight_bytes = panel_tiles * Layout::tile_bytes;
        static constexpr int total_bytes =
            2 * (activation_bytes + weight_bytes) + codebook_bytes<Format> + staging_slack_bytes;
    };
};

/// Where a token's chunk of eight activations lies in its staged row. The shuffle keeps the reads
/// in multiply_step free of bank conflicts.
__device__ inline int staged_chunk(int chunk, int token) {
    return chunk ^ ((chunk >> 2) & 6) ^ (token & 1);
}

/// Starts to copy [Shape::tokens][Columns] activations.
template <class Shape, int Columns>
__device__ __forceinline__ void fetch_activations(uint4* stage, const Operand& in,
                                                  const TokenTile& tile, int first_column) {
    constexpr int row_chunks = Columns / 8;
    constexpr int tokens_at_once = Shape::threads / row_chunks;
    const int chunks = padded_width(in.width) / 8;
    const int chunk = first_column / 8 + threadIdx.x % row_chunks;
    const int token = tile.first + threadIdx.x / row_chunks;
    const int tokens_left = chunk < chunks ? tile.end - token : 0;
    const uint4* from = static_cast<const uint4*>(in.data) + token * chunks + chunk;
    uint4* to = stage + threadIdx.x / row_chunks * row_chunks +
                staged_chunk(threadIdx.x % row_chunks, threadIdx.x / row_chunks);
#pragma unroll
    for (int i = 0; i < Shape::tokens; i += tokens_at_once) {
        copy_async(to + i * row_chunks, from + i * chunks, i < tokens_left ? 16 : 0);
    }
}

template <class Shape, int Columns>
__device__ __forceinline__ void multiply_step(typename Shape::Sums& sums,
                                              const Halves (&weights)[Shape::warp_tiles][2],
                                              const uint4* stage, int slice) {
    constexpr int row_chunks = Columns / 8;
#pragma unroll
    for (int part = 0; part < 2; ++part) {
        const uint4* chunk = stage + quad() * row_chunks + staged_chunk(2 * slice + part, quad());
#pragma unroll
        for (int octet = 0; octet < Shape::octets; ++octet) {
            const uint4 activations = chunk[8 * octet * row_chunks];
#pragma unroll
            for (int tile = 0; tile < Shape::warp_tiles; ++tile) {
                multiply_half_step(sums[tile][octet], weights[tile], part, activations);
            }
        }
    }
}

/// Sums over this block's share of the columns.
template <class Shape, class Format>
__device__ __forceinline__ void sum_split(const Panel& panel, const Operand& in, uint8_t* shared,
                                          typename Shape::Sums& sums) {
    using Staging = typename Shape::template Staging<Format>;
    using Layout = typename Staging::Layout;
    constexpr int stages_per_span = Layout::columns / Staging::columns;
    constexpr int steps_per_stage = Staging::columns / step_columns;

    WeightTile<Format> tiles[Shape::warp_tiles];
#pragma unroll
    for (int i = 0; i < Shape::warp_tiles; ++i)
        tiles[i] = {panel, warp_index() * Shape::warp_tiles + i};

    const auto activations = [&](int stage) {
        return reinterpret_cast<uint4*>(shared + (stage & 1) * Staging::activation_bytes);
    };
    const auto staged_tile = [&](int span, int i) {
        return shared + 2 * Staging::activation_bytes + (span & 1) * Staging::weight_bytes +
               (warp_index() * Shape::warp_tiles + i) * Layout::tile_bytes;
    };
    const auto fetch_stage = [&](int stage) {
        fetch_activations<Shape, Staging::columns>(activations(stage), in, panel.tokens(),
                                                   stage * Staging::columns);
    };
    const auto fetch_span = [&](int span) {
#pragma unroll
        for (int i = 0; i < Shape::warp_tiles; ++i)
            tiles[i].template fetch<Shape::through_l1>(staged_tile(span, i), span);
    };

    auto* codebook = reinterpret_cast<uint32_t*>(
        shared + 2 * (Staging::activation_bytes + Staging::weight_bytes));
    // Unrolled, the formats with codebooks would double the time that this takes to compile.
    constexpr int unrolled = quant::HasCodebook<Format> ? 1 : Layout::columns / step_columns;

    const int spans = ceil_div(in.width, Layout::columns);
    const int first_span = spans * blockIdx.z / gridDim.z;
    const int end_span = spans * (blockIdx.z + 1) / gridDim.z;
    if (first_span == end_span) return;
    fetch_codebook<Format>(codebook);
    fetch_span(first_span);
    fetch_stage(first_span * stages_per_span);
    commit_copies();

    for (int span = first_span; span < end_span; ++span) {
#pragma unroll unrolled
        for (int part = 0; part < stages_per_span; ++part) {
            const int stage = span * stages_per_span + part;
            // The next span's weights, asked for one stage ago, may stay in flight for one more.
            if (part == 1) {
                wait_for_copies<1>();
            } else {
                wait_for_copies<0>();
            }
            __syncthreads();
            if (part + 1 < stages_per_span || span + 1 < end_span) fetch_stage(stage + 1);
            commit_copies();
            if (part == 0) {
                if (span + 1 < end_span) fetch_span(span + 1);
                commit_copies();
            }
#pragma unroll unrolled
            for (int step = 0; step < steps_per_stage; ++step) {
                const int first_slice =
                    steps_per_stage * lane_in_quad();  // Of this lane, in the stage.
                const quant::SliceIndex slice(first_slice, 4 * part * steps_per_stage + step);
                Halves weights[Shape::warp_tiles][2];
#pragma unroll
                for (int i = 0; i < Shape::warp_tiles; ++i) {
                    tiles[i].decode(staged_tile(span, i), span, slice, codebook, weights[i]);
                }
                multiply_step<Shape, Staging::columns>(sums, weights, activations(stage),
                                                       first_slice + step);
            }
        }
    }
}

/// Leaves this block's sums in `partials`. The last block of a tile to do so adds them all up, in a
/// fixed order, and alone gets true.
template <class Shape>
__device__ __forceinline__ bool gather_splits(typename Shape::Sums& sums, float4* partials,
                                              uint32_t* arrivals) {
    constexpr int fragments = Shape::warp_tiles * Shape::octets;
    const unsigned tile = blockIdx.y * gridDim.x + blockIdx.x;
    const auto partial = [&](unsigned split, int fragment) {
        return partials + ((tile * gridDim.z + split) * fragments + fragment) * Shape::threads +
               threadIdx.x;
    };
#pragma unroll
    for (int i = 0; i < fragments; ++i) {
        float(&sum)[4] = sums[i / Shape::octets][i % Shape::octets];
        __stcg(partial(blockIdx.z, i), float4{sum[0], sum[1], sum[2], sum[3]});
        sum[0] = sum[1] = sum[2] = sum[3] = 0;
    }
    __threadfence();
    __syncthreads();
    // atomicInc wraps, which leaves the counter at zero for the next kernel.
    const bool last =
        threadIdx.x == 0 && atomicInc(arrivals + tile, gridDim.z - 1) == gridDim.z - 1;
    if (__syncthreads_or(last) == 0) return false;
    __threadfence();
    for (unsigned split = 0; split < gridDim.z; ++split) {
#pragma unroll
        for (int i = 0; i < fragments; ++i) {
            float(&sum)[4] = sums[i / Shape::octets][i % Shape::octets];
            const float4 part = __ldcg(partial(split, i));
            sum[0] += part.x;
            sum[1] += part.y;
            sum[2] += part.z;
            sum[3] += part.w;
        }
    }
    return true;
}

template <class Shape>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    gemm_kernel(const __grid_constant__ Product product, float4* partials, uint32_t* arrivals) {
    extern __shared__ uint4 gemm_stages[];
    TokenTile tokens{static_cast<int>(blockIdx.x) * Shape::tokens, product.in.tokens};
    if (Shape::takes_experts && product.experts.runs != nullptr) {
        const ExpertRun run = product.experts.runs[blockIdx.x];
        if (run.first == run.end) return;
        tokens = {run.first, run.end, product.experts.table[run.expert], product.experts.out_rows};
    }
    const Panel panel(product, tokens, blockIdx.y, Shape::panel_tiles);
    typename Shape::Sums sums = {};
    quant::Formats::with(panel.matrix().type, [&]<class Format>(Format) {
        sum_split<Shape, Format>(panel, product.in, reinterpret_cast<uint8_t*>(gemm_stages), sums);
    });
    if (gridDim.z > 1 && !gather_splits<Shape>(sums, partials, arrivals)) return;

    with_epilogue(product.epilogue, [&]<Epilogue Kind>() {
#pragma unroll
        for (int octet = 0; octet < Shape::octets; ++octet) {
#pragma unroll
            for (int i = 0; i < Shape::warp_tiles; ++i) {
                panel.write<Kind>(warp_index() * Shape::warp_tiles + i, octet, sums[i][octet]);
            }
        }
    });
}

template <class Shape>
int gemm_shared_bytes(const Product& product) {
    return max_over_formats(
        product, []<class Format>(Format) { return Shape::template Staging<Format>::total_bytes; });
}

template <class Shape>
cudaError_t launch_gemm(const LaunchContext& context, const Product& product) {
    if (const cudaError_t status = allow_large_shared_memory<gemm_kernel<Shape>>()) return status;
    const int shared_bytes = gemm_shared_bytes<Shape>(product);
    int blocks = 0;  // That run at once on a multiprocessor.
    if (const cudaError_t status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, gemm_kernel<Shape>, Shape::threads, shared_bytes)) {
        return status;
    }
    constexpr int partial_bytes = Shape::threads * sizeof(typename Shape::Sums);
    blocks = std::min({blocks, partials_per_multiprocessor,
                       static_cast<int>(partial_bytes_per_multiprocessor / partial_bytes)});

    // Split as far as one wave of blocks allows, while a split still has some columns to its name.
    constexpr int min_split_columns = 512;
    const bool has_experts = product.experts.runs != nullptr;
    const int token_tiles =
        has_experts ? product.experts.count : ceil_div(product.in.tokens, Shape::tokens);
    const int panels = total_panels(product, Shape::panel_tiles);
    const int splits =
        has_experts
            ? 1
            : std::max(1, std::min(blocks * context.multiprocessors / (token_tiles * panels),
                                   product.in.width / min_split_columns));
    gemm_kernel<Shape>
        <<<dim3(token_tiles, panels, splits), Shape::threads, shared_bytes, context.stream>>>(
            product, reinterpret_cast<float4*>(context.partials), context.arrivals);
    return cudaGetLastError();
}

}  // namespace spillway::cuda
