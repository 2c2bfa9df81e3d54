// A model, as the forward pass needs to know it. Shapes are [rows][columns].
#pragma once

#include <optional>
#include <vector>

#include "cache/cache_spec.h"
#include "experts.h"
#include "model/head_spec.h"
#include "model/ngram_table.h"

namespace spillway {

/// A small tensor, which stays on the device as F32.
struct VectorSpec {
    gguf::Tensor tensor;
    float factor = 1;
    /// If not 0, the tensor is several matrices, and only so many rows of each are kept,
    /// transposed.
    int transposed_rows = 0;

    [[nodiscard]] uint64_t elements() const {
        return transposed_rows == 0 ? tensor.elements()
                                    : tensor.elements() / tensor.shape[1] * transposed_rows;
    }
};

struct RopeSpec {
    std::vector<double> frequencies;  ///< Radians per position, for each pair that turns.
    bool halves = false;              ///< See Rotation.
    float magnitude = 1;
    std::optional<gguf::Tensor> divisors;  ///< Of the frequencies.
    /// LongRoPE: these take the place of `divisors` in a context of more than `short_tokens`.
    std::optional<gguf::Tensor> long_divisors;
    int short_tokens = 0;
};

/// A residual that is several streams, each as wide as the model. See StreamSpec.
struct ResidualStreams {
    int count = 1;
    int rank = 0;
    VectorId output_down,
        output_up;  ///< With ModelSpec::output_norm, they merge the last residual.
};

struct ModelSpec {
    int width = 0;
    ResidualStreams streams;
    int vocabulary_size = 0;
    int trained_context_tokens = 0;
    float norm_epsilon = 0;
    Activation activation = silu;
    int experts = 0;  ///< In each layer that has any; 0 for a dense model.
    int used_experts = 0;
    RoutingRule routing;
    float gate_limit = 0;  ///< See GateShaping.
    std::vector<RopeSpec> ropes;
    std::vector<VectorSpec> vectors;
    /// False if its guesses must form a chain.
    bool takes_trees = true;
    std::optional<HeadSpec> head;  ///< If this is a draft head.
    // These three are for whoever runs the model to set:
    int logged_nodes = 0;            ///< The most that a tree may have, if layers are recurrent.
    int kept_state_width = 0;        ///< If not 0, each token's state is kept for a draft head.
    std::vector<int> tapped_layers;  ///< See HeadSpec.

    gguf::Tensor embeddings;          ///< [vocabulary_size][width]
    bool borrows_embeddings = false;  ///< A draft head reads its target's file.
    float embedding_scale = 1;
    int layer_input_width = 0;
    gguf::Tensor layer_embeddings;  ///< [vocabulary_size][layers * layer_input_width]
    float layer_embedding_scale = 1;
    std::optional<NgramTable> ngrams;

    std::vector<LayerSpec> layers;

    VectorId output_norm;
    gguf::Tensor output;          ///< [logit_count][width]; may be the embeddings.
    bool borrows_output = false;  ///< A draft head uses its target's copy.
    float logit_limit = 0;        ///< If not 0, logits are capped softly at this size.

    [[nodiscard]] int layer_count() const { return static_cast<int>(layers.size()); }
    [[nodiscard]] bool is_draft_head() const { return head.has_value(); }
    [[nodiscard]] bool guesses_blocks() const { return head && head->kind == HeadKind::DFlash; }
    /// The size of the vocabulary, unless a head guesses only some of it.
    [[nodiscard]] int logit_count() const { return static_cast<int>(output.shape[1]); }
    /// Of the states that it reads or keeps.
    [[nodiscard]] int state_width() const { return head ? width : kept_state_width; }
    [[nodiscard]] int residual_width() const { return streams.count * width; }
    /// Of the matrices of all layers and experts, and of the output.
    [[nodiscard]] uint64_t weight_bytes() const;
};

/// Throws Error for an architecture that is not supported, or a file that contradicts itself.
ModelSpec read_model_spec(const gguf::File& file);

bool has_draft_head(const gguf::File& file);
/// Throws Error likewise.
ModelSpec read_draft_head(const gguf::File& file);
/// Completes a head with what it borrows. Throws Error if it was made for another model.
void attach_head(ModelSpec& head, const ModelSpec& target);

CacheSpec cache_spec(const ModelSpec& spec);

}  // namespace spillway
