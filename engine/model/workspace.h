#pragma once

#include "cache/batch.h"
#include "device/device.h"
#include "model/part_buffers.h"
#include "model/weight_source.h"

namespace spillway {

/// Where the activations of a pass lie, as offsets into one device buffer and one pinned one.
struct WorkspaceLayout {
    WorkspaceLayout(const ModelSpec& spec, const DeviceTraits& traits, int max_batch_tokens);

    /// Logits are computed for so many tokens at a time.
    static constexpr int logit_rows = 64;

    int batch_tokens = 0;

    // At the start of both buffers, and uploaded with each pass:
    size_t residual = 0;  ///< A pass's BatchViews end where this starts.
    size_t layer_inputs = 0;
    size_t ngrams = 0;
    size_t states = 0;

    size_t taps = 0;
    size_t taps_in = 0;
    size_t embedded = 0;
    size_t scratch = 0;
    size_t parts = 0;
    size_t choices = 0;
    size_t choice_weights = 0;
    size_t expert_scores = 0;
    size_t expert_indices = 0;
    size_t expert_inputs = 0;
    size_t expert_hidden = 0;
    size_t expert_results = 0;
    size_t normed = 0;
    size_t projected = 0;
    size_t mixed = 0;
    size_t hidden = 0;
    size_t logits = 0;
    size_t device_bytes = 0;

    size_t host_logits = 0;
    size_t host_bytes = 0;
};

/// How many tokens of a prompt go through in one pass. It does not depend on placement, so neither
/// do the logits. Large models are the ones that stream, and get large batches: each pass crosses
/// the link once.
int batch_tokens_for(const ModelSpec& spec, const DeviceTraits& traits, int context_tokens);

/// The activations of a batch in one layer. All are [tokens][...]; see LayerWidths.
struct PassBuffers {
    Activations residual;
    Activations input;  ///< What a step reads: the residual, unless that is several streams.
    Activations sum;    ///< Likewise, what it adds to.
    Operand normed;
    Activations projected;
    Operand mixed;
    Operand hidden;

    // The first three share their memory.
    Activations branch;  ///< As wide as the residual, for what is scaled before it is added.
    Activations side;
    Activations input_term;   ///< As wide as the next two.
    Activations layer_input;  ///< For a LayerInputSpec, as are the next two.
    Operand gated_input;
    Operand embedded;  ///< The residual before the first layer.
    ExpertWork experts;
    Activations ngrams;  ///< Each token's rows of the NgramTable.
    Activations states;  ///< A draft head's input states; after the last layer, the final ones.
    Activations taps;    ///< The inputs of ModelSpec::tapped_layers, side by side.
    Operand taps_in;
    PartBuffers parts;
};

/// A segment of a pass, as its kernels see it.
struct SegmentView {
    size_t index = 0;  ///< In the pass.
    size_t first_row = 0;
    BatchView batch;
    size_t operand_element_bytes = 0;
    // For a picture; see AttentionSettings.
    BothWays both_ways = BothWays::Nowhere;
    const float* angles = nullptr;

    [[nodiscard]] Activations rows_of(Activations all) const;
    [[nodiscard]] Operand rows_of(Operand all) const;
};

class Workspace {
public:
    Workspace(Device& device, const ModelSpec& spec, int max_batch_tokens);

    [[nodiscard]] int batch_tokens() const { return layout_.batch_tokens; }
    [[nodiscard]] PassBuffers buffers(int tokens, int layer = 0) const;
    [[nodiscard]] Activations logits(int tokens) const;

    /// Waits for the last pass, and enqueues the upload of the next one's batches and embeddings.
    void upload_input(std::span<const Batch> batches, const WeightSource& weights);
    /// The same for a batch of a sweep before these layers, but for its residual.
    void resume(const Batch& batch, std::span<const LayerSpec> layers, const WeightSource& weights);
    /// One for each of those batches. Their addresses depend on nothing but the batches' sizes.
    [[nodiscard]] std::span<const SegmentView> segments() const { return segments_; }
    /// Waits for a row of `logits`. The result is good until the next download.
    std::span<const float> download_logits(int row);

private:
    void upload(size_t offset, size_t bytes);
    /// Returns the offset at which they start.
    size_t write_views(std::span<const Batch> batches);
    void add_pictures(const Batch& batch, SegmentView& segment);
    void upload_states(std::span<const Batch> batches);
    void upload_ngrams(std::span<const Batch> batches, const WeightSource& weights);
    void upload_layer_inputs(std::span<const Token> tokens, const WeightSource& weights);

    Device& device_;
    const ModelSpec& spec_;
    WorkspaceLayout layout_;
    Buffer memory_;
    Buffer host_;
    Buffer mapped_;  ///< For short uploads.
    size_t mapped_bytes_used_ = 0;
    std::vector<SegmentView> segments_;
    std::vector<Buffer> angles_;  ///< Of the last pass.
};

}  // namespace spillway
