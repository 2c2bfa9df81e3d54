// Matrix product for one token and quantised weights, bound by the speed of memory.
//
// Each multiprocessor gets one block and an equal share of the rows. A warp has one segment of
// 2,048 columns, whose inputs stay in its registers while that segment of row after row streams
// through a ring of its own. No warp waits for another until the sums of the segments are added at
// the end. With experts, the grid has a row of blocks for each choice.
#include <algorithm>

#include "cuda/gemv_stream.cuh"
#include "cuda/rows.cuh"

namespace spillway::cuda {
namespace {

using namespace gemv;

template <class Body>
__device__ __forceinline__ void with_stream(const Gemv& job, const Share& share, Shared& shared,
                                            Body&& body) {
    quant::Formats::with(share.type, [&]<class Format>(Format) {
        if constexpr (quant::is_quantized<Format>) body(SegmentStream<Format>(job, share, shared));
    });
}

__device__ __forceinline__ void write_rows(const Gemv& job, const Share& share,
                                           const Shared& shared, const uint8_t* expert) {
    const int count = share.rows >> share.gated;
    if (warp_index() * warp_lanes >= count) return;
    const int out_row = blockIdx.y * job.product.out_stride;
    float scale = 1;
    if (job.norm.weight != nullptr) {
        const unsigned lane = threadIdx.x % warp_lanes;
        const float squares =
            warp_sum(lane < blockDim.x / warp_lanes ? shared.warp_squares[lane] : 0);
        scale =
            rsqrtf(__fdividef(squares, static_cast<float>(job.norm.in.width)) + job.norm.epsilon);
    }
    const auto total = [&](int row) {
        float sum = 0;
        for (int i = 0; i < job.segments; ++i) sum += shared.partials[row * job.segments + i];
        return sum * scale;
    };
    for (int i = threadIdx.x; i / warp_lanes * warp_lanes < count; i += blockDim.x) {
        const float sum = i < count ? total(i << share.gated) * share.scale : 0;
        const float up =
            i < count && share.gated != 0 ? total(2 * i + 1) * job.product.up_scale : 0;
        const int row = share.out_column + i;
        const Output to{expert, row, share.out_column + count, static_cast<size_t>(out_row + row)};
        with_epilogue(job.product.epilogue,
                      [&]<Epilogue Kind>() { write_output<Kind>(job.product, to, 1, sum, up); });
    }
}

__global__ void __launch_bounds__(max_warps* warp_lanes, 1)
    gemv_kernel(const __grid_constant__ Gemv job) {
    extern __shared__ uint4 gemv_memory[];
    Shared& shared = *reinterpret_cast<Shared*>(gemv_memory);
    const ExpertParts& experts = job.product.experts;
    const uint8_t* expert = nullptr;
    Operand in = job.product.in;
    if (experts.table != nullptr) {
        await_previous_kernel();
        expert = experts.table[experts.choices[blockIdx.y]];
        if (expert == nullptr) return;
        in.data = row_of(in, blockIdx.y / experts.choices_per_input);
    }
    const Share share(job, expert);
    if (job.norm.weight != nullptr) {
        constexpr int line_floats = prefetch_line_bytes / sizeof(float);
        if (const int at = line_floats * threadIdx.x; at < in.width)
            prefetch_to_l2(job.norm.weight + at);
    }
    with_stream(job, share, shared, [&](const auto& stream) { stream.start(); });
    await_previous_kernel();

    const int run_count = job.segments * warp_lanes;
    InputRun* runs = reinterpret_cast<InputRun*>(shared.partials) - run_count;
    if (job.norm.weight != nullptr) {
        const float squares = warp_sum(stage_weighted(runs, run_count, job.norm));
        if (threadIdx.x % warp_lanes == 0) shared.warp_squares[warp_index()] = squares;
    } else {
        stage_operand(runs, run_count, in);
    }
    __syncthreads();
    const InputRun input = runs[job.warp_segment() * warp_lanes + threadIdx.x % warp_lanes];
    __syncthreads();

    with_stream(job, share, shared, [&](const auto& stream) { stream.sum_rows(input); });
    __syncthreads();
    write_rows(job, share, shared, expert);
}

}  // namespace

bool suits_gemv(const WeightMatrix& matrix) {
    return matrix.columns <= max_warps * segment_columns && quant::is_quantized_type(matrix.type);
}

cudaError_t launch_gemv(const LaunchContext& context, const Product& product,
                        const Normalization& norm) {
    const int segments = ceil_div(product.in.width, segment_columns);
    // The elements of an operand's octet are written together.
    const int step = writes_operand(product.epilogue) ? 8 : 1;
    Gemv job{product, norm, segments, max_warps / segments, ceil_div(256, segments), step};
    const int max_rows =
        max_partials / job.segments / (product.epilogue == Epilogue::Gated ? 2 : 1) / step * step;

    // Matrices get blocks in proportion to their bytes, in as few whole waves as hold all the rows.
    size_t total_bytes = 0;
    int total_rows = 0;
    int later_matrices = 0;
    for (const WeightMatrix& matrix : product.matrices) {
        total_bytes += matrix.rows * matrix.row_bytes;
        total_rows += matrix.rows;
        later_matrices += matrix.rows > 0 ? 1 : 0;
    }
    const int parts = std::max(1, product.experts.count);
    const int wave = std::max(1, (context.multiprocessors - context.busy_multiprocessors) / parts);
    const int blocks = ceil_div(total_rows, max_rows * wave) * wave;
    size_t bytes = 0;
    int end_block = 0;
    int out_column = 0;
    for (int i = 0; i < max_stacked_matrices; ++i) {
        const WeightMatrix& matrix = product.matrices[i];
        bytes += matrix.rows * matrix.row_bytes;
        later_matrices -= matrix.rows > 0 ? 1 : 0;  // Each needs a block, however small it is.
        const int fair =
            std::min(static_cast<int>((blocks * bytes + total_bytes / 2) / total_bytes),
                     blocks - later_matrices) -
            end_block;
        const int steps = ceil_div(matrix.rows, step);
        const int count = std::clamp(fair, ceil_div(matrix.rows, max_rows), steps);
        job.blocks[i] = {end_block, steps / std::max(1, count) * step, steps % std::max(1, count),
                         out_column};
        end_block += count;
        out_column += matrix.rows;
    }
    const int warps = job.segment_warps * segments;
    const Grid grid{dim3(end_block, parts), warps * warp_lanes, sizeof(Shared)};
    return launch<gemv_kernel>(context, grid, job);
}

}  // namespace spillway::cuda
