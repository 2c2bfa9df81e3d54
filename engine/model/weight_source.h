#pragma once

#include <optional>
#include <span>

#include "device/matmul.h"
#include "model/parameters.h"

namespace spillway {

struct Pass;

/// One batch's way through a few layers of a sweep. Any other pass is one turn.
struct Turn {
    bool is_first = true;
    int later_tokens = 0;  ///< Of the batches that will want the same weights.
};

/// Gives a pass its matrices, vectors and embedding rows, wherever they live.
class WeightSource {
public:
    virtual ~WeightSource() = default;

    /// A pass fetches every group that is not empty, of every layer that it does not skip, in
    /// order. It may be abandoned at any point.
    virtual void begin_pass(const Pass& pass) = 0;
    /// In a sweep, all batches fetch the same groups in turn, of at most one layer that `streams`.
    virtual void begin_turn(const Turn& turn) = 0;
    /// The matrices that `layer_groups` lists. Good for operations enqueued before the next fetch,
    /// or the end of the pass.
    virtual std::span<const WeightMatrix> fetch(int layer, LayerGroup group) = 0;
    /// What multiplies by them.
    [[nodiscard]] virtual Matmul& matmul() = 0;
    /// Fills `work.results`. `residual` is what the layer's router has read.
    virtual void run_experts(int layer, Activations residual, const ExpertWork& work) = 0;
    virtual void end_pass() = 0;
    /// After a pass that has failed, at whatever point.
    virtual void abandon_pass() noexcept = 0;

    [[nodiscard]] virtual const Parameters& parameters() const = 0;
    [[nodiscard]] virtual WeightMatrix output() const = 0;
    /// Fills out[tokens][columns], in RAM, with a table's rows times `scale`.
    virtual void gather_rows(const gguf::Tensor& table, std::span<const Token> tokens, float scale,
                             float* out) const = 0;

    /// Whether any of the layer's weights may have to be brought to the device.
    [[nodiscard]] virtual bool streams(int layer) const = 0;
    /// For batches of so many tokens, each with a residual of that size.
    [[nodiscard]] virtual bool pays_to_sweep(int batch_tokens, uint64_t residual_bytes) const = 0;

    /// Set if the running pass only enqueues operations. It is the same for as long as those are,
    /// and no other source ever has it.
    [[nodiscard]] virtual std::optional<uint64_t> recordable_version() const = 0;
};

}  // namespace spillway
