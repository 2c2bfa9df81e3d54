// The main loop of the tiled product: stages weights and activations, decodes, and multiplies.
#pragma once

#include <type_traits>

#include "cuda/gemm_lean.cuh"

namespace spillway::cuda {

/// The shapes that only add speed are compiled for these alone, to keep the build short.
using CommonFormats = quant::FormatList<quant::Q4_K, quant::Q5_K, quant::Q6_K, quant::Q8_0>;

/// A block is `Warps` x `Tiles` tiles of rows by `Tokens` tokens. Activations are staged up to
/// `StageColumns` at a time, and `Blocks` blocks should fit the registers of a multiprocessor.
/// Weights have one stage or two: one is enough if a step's arithmetic outlasts a read from L2.
template <int Warps, int Tiles, int Tokens, int StageColumns, int Blocks, int WeightStages = 2,
          class FormatList = quant::Formats>
struct GemmShape {
    static_assert(Tokens != lean::tokens || Tiles == 1);
    using Formats = FormatList;
    /// Only a shape for all formats has the epilogues for a gate and an up matrix that differ.
    __host__ __device__ static constexpr bool has(Epilogue kind) {
        return std::is_same_v<Formats, quant::Formats> ||
               (kind != Epilogue::Gate && kind != Epilogue::Multiply);
    }
    static constexpr int threads = Warps * warp_lanes;
    static constexpr int warp_tiles = Tiles;
    static constexpr int panel_tiles = Warps * Tiles;
    static constexpr int tokens = Tokens;
    static constexpr int octets = Tokens / 8;
    static constexpr int blocks = Blocks;
    static constexpr int weight_stages = WeightStages;
    /// Measured: the blocks of 64 tokens leave so little L1 that weights are better off without it.
    static constexpr bool through_l1 = Tokens != 64;

    /// The largest tile has no registers to spare.
    static constexpr bool takes_experts = Tokens <= 64;

    template <class Format>
    static constexpr bool is_lean = lean::takes<Format> && (Tokens == lean::tokens);

    using Sums = float[Tiles][octets][4];

    /// Shared memory holds a scale for each token, two stages of activations, the stages of
    /// weights, and any codebook.
    static constexpr int scale_bytes = 128 * sizeof(float);
    template <class Format>
    struct Staging {
        using Layout = Span<Format>;
        static constexpr int columns =
            StageColumns < Layout::columns ? StageColumns : Layout::columns;
        static constexpr int activation_bytes = Tokens * columns * 2;
        static constexpr int weight_bytes = panel_tiles * Layout::tile_bytes;
        static constexpr int stages_bytes = 2 * activation_bytes + WeightStages * weight_bytes;
        static_assert(!is_lean<Format> || stages_bytes == 2 * lean::stage_bytes<Format, Warps>);
        static constexpr int total_bytes =
            scale_bytes + stages_bytes + codebook_bytes<Format> + staging_slack_bytes;
    };
};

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
        if (Shape::tokens % tokens_at_once != 0 && i + threadIdx.x / row_chunks >= Shape::tokens)
            break;
        copy_async(to + i * row_chunks, from + i * chunks, i < tokens_left ? 16 : 0);
    }
}

/// Sums over this block's share of the columns. If `Scaled`, each token's activations are first
/// multiplied by its scale.
template <class Shape, class Format, bool Scaled>
__device__ __forceinline__ void sum_split(const Panel& panel, const Operand& in, uint8_t* shared,
                                          const float* scales, typename Shape::Sums& sums) {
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
        return shared + 2 * Staging::activation_bytes +
               (span & (Shape::weight_stages - 1)) * Staging::weight_bytes +
               (warp_index() * Shape::warp_tiles + i) * Layout::tile_bytes;
    };
    const auto fetch_stage = [&](int stage) {
        fetch_activations<Shape, Staging::columns>(activations(stage), in, panel.tokens(),
                                                   stage * Staging::columns);
    };
    const auto fetch_span = [&](int span) {
#pragma unroll
        for (int i = 0; i < Shape::warp_tiles; ++i)
            tiles[i].template fetch<Shape::through_l1, Shape::tokens <= 32>(staged_tile(span, i),
                                                                            span);
    };

    const auto prefetch_span = [&](int span) {
#pragma unroll
        for (int i = 0; i < Shape::warp_tiles; ++i) tiles[i].prefetch(span);
    };

    auto* codebook = reinterpret_cast<uint32_t*>(shared + 2 * Staging::activation_bytes +
                                                 Shape::weight_stages * Staging::weight_bytes);
    // Unrolled, the formats with codebooks would double the time that this takes to compile.
    constexpr int unrolled =
        quant::HasCodebook<Format> || Scaled ? 1 : Layout::columns / step_columns;

    const int spans = ceil_div(in.width, Layout::columns);
    const int first_span = spans * blockIdx.z / gridDim.z;
    const int end_span = spans * (blockIdx.z + 1) / gridDim.z;
    if (first_span == end_span) return;
    fetch_codebook<Format>(codebook);
    fetch_span(first_span);
    await_previous_kernel();
    fetch_stage(first_span * stages_per_span);
    commit_copies();

    for (int span = first_span; span < end_span; ++span) {
#pragma unroll unrolled
        for (int part = 0; part < stages_per_span; ++part) {
            const int stage = span * stages_per_span + part;
            // The next span's weights, asked for one stage ago, may stay in flight for one more.
            if (Shape::weight_stages == 2 && part == 1) {
                wait_for_copies<1>();
            } else {
                wait_for_copies<0>();
            }
            __syncthreads();
            if (part + 1 < stages_per_span || span + 1 < end_span) fetch_stage(stage + 1);
            commit_copies();
            if (part == 0 && Shape::weight_stages == 2) {
                if (span + 1 < end_span) fetch_span(span + 1);
                commit_copies();
            } else if (part == 0 && span + 1 < end_span) {
                prefetch_span(span + 1);
            }
            if constexpr (Scaled)
                scale_staged_rows(activations(stage), Shape::tokens, Staging::columns / 8, scales);
#pragma unroll unrolled
            for (int step = 0; step < steps_per_stage; ++step) {
                const quant::SliceIndex slice =
                    slice_of_step<Format, steps_per_stage>(step, 4 * part * steps_per_stage);
                Halves weights[Shape::warp_tiles][2];
#pragma unroll
                for (int i = 0; i < Shape::warp_tiles; ++i) {
                    tiles[i].decode(staged_tile(span, i), span, slice, codebook, weights[i]);
                }
                if (Shape::weight_stages == 1 && part + 1 == stages_per_span &&
                    step + 1 == steps_per_stage && span + 1 < end_span) {
                    __syncwarp();  // The last of this span is in registers.
                    fetch_span(span + 1);
                    commit_copies();
                }
                multiply_step<Staging::columns>(sums, weights, activations(stage),
                                                slice_of_step<Format, steps_per_stage>(step));
            }
        }
    }
}

/// Calls `body(token, sum)` for each of a lane's sums.
template <class Shape, class Body>
__device__ __forceinline__ void for_each_sum(typename Shape::Sums& sums, Body body) {
#pragma unroll
    for (int i = 0; i < Shape::warp_tiles * Shape::octets * 4; ++i) {
        const int octet = i / 4 % Shape::octets;
        body(8 * octet + 2 * lane_in_quad() + i % 2, sums[i / 4 / Shape::octets][octet][i % 4]);
    }
}

/// `sum_split` for the panel's format. False, in the whole block, if any sum is not finite.
template <class Shape, bool Scaled>
__device__ __forceinline__ bool try_sums(const Panel& panel, const Operand& in, uint8_t* shared,
                                         typename Shape::Sums& sums) {
    for_each_sum<Shape>(sums, [](int, float& sum) { sum = 0; });
    Shape::Formats::with(panel.matrix().type, [&]<class Format>(Format) {
        if constexpr (!Scaled && Shape::template is_lean<Format>) {
            lean::sum_split<Format, Shape::panel_tiles>(panel, in, shared + Shape::scale_bytes,
                                                        sums);
        } else {
            sum_split<Shape, Format, Scaled>(panel, in, shared + Shape::scale_bytes,
                                             reinterpret_cast<const float*>(shared), sums);
        }
    });
    float probe = 0;
#pragma unroll
    for (const auto& octet : sums[0]) {
        probe += octet[0] + octet[1];
        if constexpr (Shape::tokens == lean::tokens) probe += octet[2];  // The lower row's weights.
    }
    return __syncthreads_or(!isfinite(probe)) == 0;
}

/// A token with a wide octet gets sums that are not finite. The block then starts again, with that
/// token's activations scaled down. This has a loop of its own, as the usual one has no register to
/// spare. After a lean loop the cause may be a large weight, so the first retry scales nothing.
template <class Shape>
__device__ __forceinline__ void retry_scaled(const Panel& panel, const Operand& in, uint8_t* shared,
                                             typename Shape::Sums& sums) {
    constexpr float scale_step = 0x1p-12F;
    constexpr int max_retries = 4;  // Then it was a NaN, or is too large for F32 to square.
    auto* scales = reinterpret_cast<float*>(shared);
#pragma unroll 1
    for (int retry = Shape::tokens == lean::tokens ? -1 : 0; retry < max_retries; ++retry) {
        if (threadIdx.x < 4) {
#pragma unroll
            for (int i = 0; i < 2 * Shape::octets; ++i) {
                float& scale = scales[i / 2 * 8 + 2 * threadIdx.x + i % 2];
                const bool stays = retry < 0 || isfinite(sums[0][i / 2][i % 2]);
                scale = (retry > 0 ? scale : 1) * (stays ? 1 : scale_step);
            }
        }
        if (try_sums<Shape, true>(panel, in, shared, sums)) break;
    }
    for_each_sum<Shape>(sums, [&](int token, float& sum) { sum = __fdividef(sum, scales[token]); });
}

/// Mends the sums that are not finite. The others stay where the two loops round differently, since
/// a token's result must not depend on its neighbours.
template <class Shape>
__device__ __forceinline__ void mend_sums(const Panel& panel, const Operand& in, uint8_t* shared,
                                          typename Shape::Sums& sums) {
    if constexpr (Shape::tokens == lean::tokens) {
        typename Shape::Sums again;
        memcpy(again, sums, sizeof again);
        retry_scaled<Shape>(panel, in, shared, again);
#pragma unroll
        for (int i = 0; i < 4 * Shape::octets; ++i) {
            float& sum = sums[0][i / 4][i % 4];
            if (!isfinite(sum)) sum = again[0][i / 4][i % 4];
        }
    } else {
        retry_scaled<Shape>(panel, in, shared, sums);
    }
}

}  // namespace spillway::cuda
