// Runs the chosen experts with the kernels of dense layers. A few tokens take the one-token kernel
// once for each choice. More are sorted by expert, so that its weights serve a tile of them at
// once.
#include "cuda/product.cuh"
#include "cuda/rows.cuh"

namespace spillway::cuda {
namespace {

constexpr int sort_threads = 1024;
constexpr int gather_threads = 128;

/// How ExpertWork::indices is used.
struct Sorted {
    int32_t* count;    ///< Of the choices whose expert is in the table.
    int32_t* choices;  ///< Those, by expert.
    ExpertRun* runs;
    int max_runs;
};

/// One block. The order within an expert varies from run to run, which changes no result.
__global__ void __launch_bounds__(sort_threads)
    sort_kernel(Routing routing, int choices, const uint8_t* const* table, int run_length,
                Sorted out) {
    __shared__ int counts[max_experts];
    __shared__ int next[max_experts];
    __shared__ int total_runs;
    const int expert = threadIdx.x;
    if (expert < max_experts) counts[expert] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < choices; i += sort_threads) {
        if (table[routing.choices[i]] != nullptr) atomicAdd(&counts[routing.choices[i]], 1);
    }
    __syncthreads();

    if (expert < routing.experts) {
        int first = 0;
        int run = 0;
        for (int earlier = 0; earlier < expert; ++earlier) {
            first += counts[earlier];
            run += ceil_div(counts[earlier], run_length);
        }
        next[expert] = first;
        const int end = first + counts[expert];
        for (; first < end; first += run_length) out.runs[run++] = {expert, first, end};
        if (expert == routing.experts - 1) {
            *out.count = end;
            total_runs = run;
        }
    }
    __syncthreads();

    for (int run = total_runs + threadIdx.x; run < out.max_runs; run += sort_threads)
        out.runs[run] = {};
    for (int i = threadIdx.x; i < choices; i += sort_threads) {
        if (table[routing.choices[i]] != nullptr)
            out.choices[atomicAdd(&next[routing.choices[i]], 1)] = i;
    }
}

/// One block copies the input of one sorted choice.
__global__ void __launch_bounds__(gather_threads)
    gather_kernel(Operand in, int used, Sorted sorted, Operand out) {
    if (static_cast<int>(blockIdx.x) >= *sorted.count) return;
    const auto* from =
        reinterpret_cast<const uint4*>(row_of(in, sorted.choices[blockIdx.x] / used));
    auto* to = reinterpret_cast<uint4*>(row_of(out, blockIdx.x));
    for (int i = threadIdx.x; i < padded_width(in.width) / 8; i += gather_threads) to[i] = from[i];
}

/// With its offset in place of its address.
WeightMatrix relative(const ExpertMatrix& matrix) {
    WeightMatrix result = matrix.shape;
    result.data = reinterpret_cast<const uint8_t*>(matrix.offset);
    return result;
}

}  // namespace

cudaError_t apply_experts(const LaunchContext& context, const ExpertWork& work,
                          const ExpertShape& shape, const uint8_t* const* table) {
    const Routing& routing = work.routing;
    const int choices = work.in.tokens * routing.used;
    Product gated{.in = work.in,
                  .matrices = {relative(shape.gate)},
                  .out = work.hidden.data,
                  .out_stride = padded_width(work.hidden.width),
                  .activation = work.activation,
                  .shaping = shape.shaping};
    Product down{.in = work.hidden,
                 .matrices = {relative(shape.down)},
                 .out = work.results.data,
                 .out_stride = work.results.width};

    if (work.in.tokens <= max_ungrouped_tokens && suits_gemv(shape.gate.shape) &&
        suits_gemv(shape.up.shape) && suits_gemv(shape.down.shape)) {
        gated.experts = {table, choices, routing.choices, routing.used};
        down.experts = {table, choices, routing.choices, 1};
    } else {
        const int run_length = choices <= 16 * routing.experts ? 16 : 64;
        const Sorted sorted{work.indices, work.indices + 1,
                            reinterpret_cast<ExpertRun*>(work.indices + 1 + choices),
                            choices / run_length + routing.experts};
        sort_kernel<<<1, sort_threads, 0, context.stream>>>(routing, choices, table, run_length,
                                                            sorted);
        if (const cudaError_t status = cudaGetLastError()) return status;
        gather_kernel<<<choices, gather_threads, 0, context.stream>>>(work.in, routing.used, sorted,
                                                                      work.gathered);
        if (const cudaError_t status = cudaGetLastError()) return status;
        gated.in = work.gathered;
        gated.experts = down.experts = {.table = table,
                                        .count = sorted.max_runs,
                                        .runs = sorted.runs,
                                        .run_length = run_length};
        down.experts.out_rows = sorted.choices;
    }
    if (const cudaError_t status = launch_gated(context, gated, relative(shape.up))) return status;
    return launch_product(context, down);
}

}  // namespace spillway::cuda
