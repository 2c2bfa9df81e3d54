// Gated DeltaNet for one token. A warp has eight rows of the head's matrix, and a lane four
// columns.
#include "cuda/delta_job.cuh"

namespace spillway::cuda {
namespace {

constexpr int warp_rows = delta_size_step;
constexpr int threads = max_delta_size / warp_rows * warp_lanes;
constexpr int row_lanes = warp_lanes / warp_rows;

/// The warp's rows of the matrix after the token. Their outputs take the place of the values.
__device__ __forceinline__ void step_rows(const DeltaJob& job, float4 (&rows)[warp_rows],
                                          float (&parts)[DeltaParts][max_delta_size],
                                          const DeltaGates& gates) {
    const int lane = threadIdx.x % warp_lanes;
    const float4 query = four_at(parts[Query] + 4 * lane);
    const float4 key = four_at(parts[Key] + 4 * lane);
    const DeltaStep step(job.net, gates,
                         {warp_sum(dot_four(query, query)), warp_sum(dot_four(key, key)),
                          warp_sum(dot_four(query, key))});
    float dots[2 * warp_rows];
#pragma unroll
    for (int i = 0; i < warp_rows; ++i) {
        dots[2 * i] = dot_four(rows[i], key);
        dots[2 * i + 1] = dot_four(rows[i], query);
    }
    // The first lane of each row gets its dot product with the key, and the third with the query.
    const float row_key = warp_sums(dots);
    const float row_query = __shfl_xor_sync(all_lanes, row_key, row_lanes / 2);
    float& value = parts[Value][threadIdx.x / row_lanes];
    const float correction = step.correction(value, row_key);
#pragma unroll
    for (int i = 0; i < warp_rows; ++i) {
        const float own = __shfl_sync(all_lanes, correction, i * row_lanes);
        const auto update = [&](float element, float along) {
            return updated(element, step.decay(), own, along);
        };
        rows[i] = {update(rows[i].x, key.x), update(rows[i].y, key.y), update(rows[i].z, key.z),
                   update(rows[i].w, key.w)};
    }
    __syncwarp();
    if (lane % row_lanes == 0) value = step.output(correction, row_query);
}

__global__ void __launch_bounds__(threads)
    delta_token_kernel(const __grid_constant__ DeltaJob job) {
    __shared__ __align__(16) float parts[DeltaParts][max_delta_size];
    const DeltaShape& shape = job.net.shape;
    const int size = shape.size;
    const bool fresh = job.batch.slots->first_slot == 0;
    const int column = 4 * (threadIdx.x % warp_lanes);
    const bool has_rows = warp_index() * warp_rows < size && column < size;
    float* saved = job.matrix() + warp_index() * warp_rows * size + column;
    const int part = threadIdx.x / max_delta_size;
    const int element = threadIdx.x % max_delta_size;
    const bool convolves = part < DeltaParts && element < size;
    const int channel = convolves ? job.first_channels[part]() + element : 0;
    const int input_at = convolves ? job.columns[part]() + element : 0;
#pragma unroll
    for (int i = 0; i < warp_rows; ++i) {
        if (has_rows) prefetch_to_l2(saved + i * size);
    }
    prefetch_to_l2(job.net.convolution + channel * convolution_taps);
    prefetch_to_l2(job.state + shape.history_at(channel));
    if (element < size) prefetch_to_l2(job.net.norm_weight + element);
    const DeltaRates rates(job.net, job.head());
    await_previous_kernel();

    const float input = job.projected.data[input_at];
    Convolution convolution(job.net, job.state, channel, fresh);
    const float z = element < size ? job.projected.data[job.z_at() + element] : 0;
    const float norm_weight = element < size ? job.net.norm_weight[element] : 0;
    float4 rows[warp_rows];
#pragma unroll
    for (int i = 0; i < warp_rows; ++i)
        rows[i] = has_rows && !fresh ? four_at(saved + i * size) : float4{};
    const DeltaGates gates = job.gates(rates, 0);
    if (part < DeltaParts) parts[part][element] = convolves ? convolution.next(input) : 0;
    __syncthreads();

    const bool is_last = threadIdx.x == threads - 1 && job.is_last_of_group();
    step_rows(job, rows, parts, gates);
#pragma unroll
    for (int i = 0; i < warp_rows; ++i) {
        if (has_rows) four_at(saved + i * size) = rows[i];
    }
    const bool saves_all = __syncthreads_or(is_last) != 0;

    if (convolves && (saves_all || part == Value)) convolution.save();
    if (part > 0) return;
    const float4 outputs = four_at(parts[Value] + column);
    const float scale = delta_output_scale(job.net, warp_sum(dot_four(outputs, outputs)));
    store_operand(row_of(job.out, 0) + job.head() * size, element, size,
                  parts[Value][element] * scale * norm_weight *
                      delta_output_gate(job.net, z, fast_sigmoid(z)));
}

}  // namespace

cudaError_t launch_delta_token(const LaunchContext& context, const DeltaJob& job, dim3 heads) {
    return launch<delta_token_kernel>(context, {heads, threads}, job);
}

}  // namespace spillway::cuda
