// Tiled matrix product with the decoding of weights fused in. The warps of a block have their own
// rows and share the activations. The grid is [token tiles][panels][splits of the columns].
#pragma once

#include "cuda/gemm_sums.cuh"

namespace spillway::cuda {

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
    if (!arrives_last(arrivals + tile, gridDim.z)) return false;
    constexpr int splits_at_once = fragments < 16 ? 16 / fragments : 1;
    for (unsigned first = 0; first < gridDim.z; first += splits_at_once) {
#pragma unroll
        for (int i = 0; i < fragments; ++i) {
            float4 parts[splits_at_once];
#pragma unroll
            for (int j = 0; j < splits_at_once; ++j)
                parts[j] =
                    j == 0 || first + j < gridDim.z ? __ldcg(partial(first + j, i)) : float4{};
            float(&sum)[4] = sums[i / Shape::octets][i % Shape::octets];
#pragma unroll
            for (const float4& part : parts) {
                sum[0] += part.x;
                sum[1] += part.y;
                sum[2] += part.z;
                sum[3] += part.w;
            }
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
        await_previous_kernel();
        const ExpertRun run = product.experts.runs[blockIdx.x];
        if (run.first == run.end) return;
        tokens = {run.first, run.end, product.experts.table[run.expert], product.experts.out_rows};
    }
    const Panel panel(product, tokens, blockIdx.y, Shape::panel_tiles);
    typename Shape::Sums sums;
    auto* shared = reinterpret_cast<uint8_t*>(gemm_stages);
    if (!try_sums<Shape, false>(panel, product.in, shared, sums))
        mend_sums<Shape>(panel, product.in, shared, sums);
    await_previous_kernel();  // In case this block had no columns.
    if (gridDim.z > 1 && !gather_splits<Shape>(sums, partials, arrivals)) return;

    with_epilogue(product.epilogue, [&]<Epilogue Kind>() {
#pragma unroll
        for (int octet = 0; octet < Shape::octets; ++octet) {
#pragma unroll
            for (int i = 0; i < Shape::warp_tiles; ++i) {
                if constexpr (Shape::has(Kind))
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
bool suits_gemm(const Product& product) {
    const auto is_compiled = [](const WeightMatrix& matrix) {
        return matrix.rows == 0 || Shape::Formats::with(matrix.type, [](auto) {});
    };
    return Shape::has(product.epilogue) && gemm_shared_bytes<Shape>(product) <= max_shared_bytes &&
           std::all_of(std::begin(product.matrices), std::end(product.matrices), is_compiled);
}

/// How many blocks the card runs at once.
template <class Shape>
int wave_blocks(const LaunchContext& context, const Product& product) {
    return context.multiprocessors *
           std::min(Shape::blocks, blocks_that_fit(context, gemm_shared_bytes<Shape>(product)));
}

template <class Shape>
bool fits_one_wave(const LaunchContext& context, const Product& product) {
    return total_panels(product, Shape::panel_tiles) <= wave_blocks<Shape>(context, product);
}

template <class Shape>
dim3 gemm_grid(const LaunchContext& context, const Product& product) {
    static_assert(Shape::blocks <= partials_per_multiprocessor &&
                  Shape::blocks * Shape::threads * sizeof(typename Shape::Sums) <=
                      partial_bytes_per_multiprocessor);

    // Split as far as one wave of blocks allows, while a split still has some columns to its name.
    constexpr int min_split_columns = 512;
    const bool has_experts = product.experts.runs != nullptr;
    const int token_tiles =
        has_experts ? product.experts.count : ceil_div(product.in.tokens, Shape::tokens);
    const int panels = total_panels(product, Shape::panel_tiles);
    const int splits =
        has_experts
            ? 1
            : std::max(1, std::min(wave_blocks<Shape>(context, product) / (token_tiles * panels),
                                   product.in.width / min_split_columns));
    return dim3(token_tiles, panels, splits);
}

template <class Shape>
cudaError_t launch_gemm(const LaunchContext& context, const Product& product) {
    const Grid grid{gemm_grid<Shape>(context, product), Shape::threads,
                    gemm_shared_bytes<Shape>(product)};
    return launch<gemm_kernel<Shape>>(
        context, grid, product, reinterpret_cast<float4*>(context.partials), context.arrivals);
}

}  // namespace spillway::cuda
