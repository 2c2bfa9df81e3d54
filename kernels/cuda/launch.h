// The CUDA kernels, as host functions. Each enqueues its work and returns the launch's status.
// device/device.h says what they compute. Results are the same from run to run.
#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "attention.h"
#include "delta_net.h"
#include "experts.h"

namespace spillway::cuda {

/// A kernel with too few tiles to fill the card splits each among several blocks. No more than
/// this many blocks for each multiprocessor then leave a partial result, of at most this size.
inline constexpr int partials_per_multiprocessor = 8;
inline constexpr size_t partial_bytes_per_multiprocessor = size_t{132} << 10;

struct LaunchContext {
    cudaStream_t stream = nullptr;
    int multiprocessors = 0;
    float* partials = nullptr;     ///< partial_bytes_per_multiprocessor for each.
    uint32_t* arrivals = nullptr;  ///< partials_per_multiprocessor for each; zero between kernels.
    int card = 0;
    int shared_bytes = 0;         ///< Of a multiprocessor.
    int usable_shared_bytes = 0;  ///< The same, or less to imitate another card.
    bool overlaps_kernels = false;
    int busy_multiprocessors = 0;  ///< With another stream's work. No result depends on this.
};

/// Loads a kernel, which fails if this build has no code that the card and its driver can run.
cudaError_t describe_kernels(cudaFuncAttributes& attributes);

/// If it `precedes_product`, the next kernel is a tiled product, which may then start sooner.
cudaError_t normalize(const LaunchContext& context, Activations in, const float* weight,
                      float epsilon, Operand out, bool precedes_product = false);

cudaError_t add_normalized(const LaunchContext& context, const NormalizedSum& terms);

cudaError_t convert(const LaunchContext& context, Activations in, Operand out);
cudaError_t apply_gate(const LaunchContext& context, Activations gate, Activations up,
                       Activation activation, Operand out);
cudaError_t add_bias(const LaunchContext& context, Activations sum, const float* bias);
cudaError_t soft_cap(const LaunchContext& context, Activations values, float limit);

/// A `norm` with a weight yields the input, and has `in` for its `out`.
cudaError_t project(const LaunchContext& context, Operand in, std::span<const WeightMatrix> weights,
                    Activations out, const Normalization& norm = {});
cudaError_t project_gated(const LaunchContext& context, Operand in, const WeightMatrix& gate,
                          const WeightMatrix& up, Activation activation, Operand out,
                          const Normalization& norm = {});
cudaError_t project_add(const LaunchContext& context, Operand in, const WeightMatrix& weights,
                        Activations sum);

/// Gated queries take both of these.
cudaError_t attend(const LaunchContext& context, Activations qkv, const AttentionSettings& settings,
                   BatchView batch, KvView cache, Operand out);
cudaError_t gate_heads(const LaunchContext& context, Activations qkv, int head_size, Operand out);

cudaError_t run_delta_net(const LaunchContext& context, Activations projected,
                          const DeltaNetSettings& net, BatchView batch, float* state, Operand out);

cudaError_t move_slots(const LaunchContext& context, KvView cache, HeadShape shape,
                       const SlotMoves& moves);

/// Up to so many tokens, the choices of experts are computed one by one.
inline constexpr int max_ungrouped_tokens = 4;

cudaError_t route(const LaunchContext& context, const Normalization& in, const WeightMatrix& router,
                  const Routing& routing);
cudaError_t apply_experts(const LaunchContext& context, const ExpertWork& work,
                          const ExpertShape& shape, const uint8_t* const* table);
cudaError_t mix_experts(const LaunchContext& context, const Mixture& mixture, Activations sum);

cudaError_t copy_mapped(const LaunchContext& context, void* to, const void* from, size_t bytes);

/// Reads `bytes`, a multiple of 16, as fast as the card can: the yardstick for the kernels above.
cudaError_t read_memory(const LaunchContext& context, const void* data, size_t bytes);

}  // namespace spillway::cuda
