#pragma once

#include <array>

#include "model/graph_cache.h"
#include "model/transformer.h"

namespace spillway {

/// Runs passes of one model on one device, for any sequences. For the engine thread alone.
class Runner {
public:
    /// `spec` outlives it.
    Runner(Device& device, const ModelSpec& spec, int batch_tokens);
    ~Runner();
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;

    [[nodiscard]] Device& device() const { return device_; }
    [[nodiscard]] const ModelSpec& spec() const { return spec_; }
    /// The most tokens in a pass that is no sweep.
    [[nodiscard]] int batch_tokens() const { return workspace_.batch_tokens(); }
    /// The most that are best read in one, of a prompt that has it to itself, without taps.
    [[nodiscard]] int prompt_tokens(const Sequence& sequence, const WeightSource& weights) const;
    /// How many there have been.
    [[nodiscard]] int passes() const { return passes_; }

    /// Needed before any pass with ModelSpec::tapped_layers. Its memory outlives those passes.
    void set_taps_projection(const TapsProjection& taps) { taps_projection_ = taps; }

    /// Appends each segment's nodes to its sequence. If it throws, the sequences are as they were.
    void run(const Pass& pass);

    // What follows a row of the last pass; good until the next call. Rows are computed when first
    // asked for, up to `rows` of them from there on, so ask in rising order.

    /// In the order of the output matrix's rows.
    std::span<const float> logits(int row, int rows);
    /// The `count` largest logits, largest first, chosen on the device. See Device::top_candidates.
    std::span<const Candidate> candidates(int row, int rows, int count);

    /// Multiplies by the output matrix and waits, so that the device can be timed before any pass.
    void exercise_output(const WeightSource& weights);

private:
    void validate(const Pass& pass) const;
    void refill(const Pass& pass, Sequence& sequence, const Batch& next);
    void execute(const Pass& pass, std::span<const Batch> batches);
    void run_layers(const Pass& pass, int first, int end);
    /// `batches` has the last of each segment.
    void end_pass(const Pass& pass, std::span<const Batch> batches);
    // These two are in sweep.cpp.
    void sweep(const Pass& pass);
    void sweep_layers(const Pass& pass, std::span<const Batch> batches, int first, int end,
                      const Buffer& residuals);
    void keep_final_states(const Pass& pass, std::span<const Batch> batches);
    /// The row's place among those in the workspace.
    int compute_logits(int row, int rows);
    void name_guessed_tokens(std::span<const Token> table);

    Device& device_;
    const ModelSpec& spec_;
    Workspace workspace_;
    Transformer transformer_;
    TapsProjection taps_projection_;
    GraphCache graphs_;
    std::array<std::unique_ptr<Fence>, 2> layer_done_;
    Buffer candidates_;  ///< Mapped RAM, [logit rows][picked_].
    int passes_ = 0;

    // Of the last pass:
    const WeightSource* weights_ = nullptr;
    int tokens_ = 0;
    int first_row_ = 0;     ///< Of its last batch.
    int first_logits_ = 0;  ///< The rows whose logits are in the workspace.
    int end_logits_ = 0;
    int picked_ = 0;  ///< The candidates that each of those has.
};

}  // namespace spillway
