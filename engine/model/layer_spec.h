// The parts of which a layer is made. Shapes are [rows][columns].
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "attention.h"
#include "delta_net.h"
#include "gguf/gguf_file.h"
#include "steps/convolution.h"
#include "steps/indexer.h"
#include "steps/mamba.h"

namespace spillway {

/// An index into ModelSpec::vectors, or nothing where a model has no such vector.
using VectorId = std::optional<int>;

/// Latent attention. A token's one key, which is also its one value, is a part that rotates and a
/// latent vector. Each head's query is taken into the space of that vector, and its result back
/// out.
struct LatentSpec {
    int rotated = 0;
    int rank = 0;   ///< The length of the latent vector.
    int plain = 0;  ///< A query is [plain | rotated].
    /// If set, the mixer's `in` gives a shorter vector, and this matrix makes the queries of that.
    std::optional<gguf::Tensor> query_up;
    VectorId query_norm;
    VectorId norm;
    gguf::Tensor value_up;               ///< [heads][value size][rank]
    std::optional<gguf::Tensor> key_up;  ///< [heads][rank][plain]
    /// In place of that, for older files. Their `value_up` starts each head with the transpose of
    /// it.
    VectorId transposed_key_up;
};

/// See steps/indexer.h.
struct IndexerSpec {
    IndexerShape shape;
    VectorId query_norm, key_norm;
};

/// See AttentionSettings.
struct AttentionSpec {
    HeadShape heads;
    int rope = 0;  ///< An index into ModelSpec::ropes.
    int window = 0;
    float query_scale = 1;
    bool gated = false;
    bool normalizes_values = false;
    bool guesses_both_ways = false;  ///< In a draft's pass, tokens see the later ones too.
    std::optional<int> cache_layer;  ///< An earlier layer, whose keys and values this one uses.
    VectorId query_bias, key_bias, value_bias;
    VectorId query_norm, key_norm;
    VectorId sinks;
    QueryTemperature temperature;
    std::optional<LatentSpec> latent;    ///< Its row of `side` is [rank | rotated].
    std::optional<IndexerSpec> indexer;  ///< Its row of `side` is its queries and its key.
};

/// See DeltaNetSettings. Its gates are among the projections.
struct DeltaNetSpec {
    DeltaShape heads;
    VectorId convolution, step_bias, decay_rate, norm;
    bool sigmoid_gate = false;
};

/// See steps::Convolve.
struct ConvolutionSpec {
    ConvolutionShape shape;
    VectorId weights, bias;
};

/// See steps/mamba.h. Its row of projections is [z | channels | a step for each head].
struct MambaSpec {
    MambaShape shape;
    ConvolutionSpec convolution;
    VectorId step_bias, decay_rate, skip, norm;
};

/// How a step reads from parallel residual streams, and adds to them; see steps/streams.h.
struct StreamSpec {
    VectorId norm;  ///< [streams][width], and divided by the number of streams.
    /// Stacked, [rank + streams][streams * width]: what the gates are made of, and the scores.
    std::vector<gguf::Tensor> down;
    gguf::Tensor up;  ///< [streams * width][rank]
};

/// The half of a layer in which tokens meet.
struct MixerSpec {
    VectorId norm;
    std::vector<gguf::Tensor> in;  ///< Each [...][width]; stacked, they give a row of projections.
    std::vector<gguf::Tensor> side;  ///< Likewise, for a second row that some kinds have.
    // One of these four:
    std::optional<AttentionSpec> attention;
    std::optional<DeltaNetSpec> delta_net;
    std::optional<MambaSpec> mamba;
    /// Its row of projections is [input gate | output gate | input].
    std::optional<ConvolutionSpec> convolution;

    gguf::Tensor out;  ///< [width][...]
    VectorId post_norm;
    VectorId out_bias;
    std::optional<StreamSpec> streams;  ///< In place of `norm`.
};

/// down * (activation(gate * x) * (up * x)). Without a gate, `up` is its own.
struct FeedForwardSpec {
    VectorId norm;
    std::vector<gguf::Tensor> gate_up;  ///< Each [hidden][width]; none if there are only experts.
    gguf::Tensor down;                  ///< [width][hidden]
    VectorId post_norm;
    std::optional<StreamSpec> streams;  ///< In place of `norm`.
};

/// One tensor of every expert.
struct ExpertTensor {
    gguf::Tensor first;
    uint64_t stride_bytes = 0;
    /// If set, the bytes of this tensor and the next are mixed: so many of each in turn.
    uint64_t interleave_bytes = 0;
};

/// Indices among an expert's tensors; see ExpertShape.
struct ExpertRoles {
    int gate = 0;
    int up = 1;
    int down = 2;
    std::optional<int> gate_bias, up_bias, gate_scale, up_scale;
};

/// For experts that share no norm with the feed-forward step beside them.
struct SeparateNorms {
    VectorId router, input;
    VectorId dense_result, result;
};

/// Experts beside a layer's FeedForwardSpec, whose norm they share. Its matrices, if it has any,
/// are those of an expert that every token takes.
struct MixtureSpec {
    VectorId router;  ///< [experts][width]
    VectorId router_bias, rank_bias;
    std::vector<ExpertTensor> tensors;
    ExpertRoles roles;
    VectorId down_biases;    ///< [experts][width]
    VectorId down_scales;    ///< [experts]
    VectorId shared_router;  ///< [width]
    std::optional<SeparateNorms> norms;
    /// If the experts work on a shorter vector than the model's: the matrices to it, and back.
    std::vector<gguf::Tensor> latent;
};

/// A third step, in which a layer looks at the token again: at its own part of the token's row in
/// ModelSpec::layer_embeddings, and at a projection of the token's embedding.
struct LayerInputSpec {
    gguf::Tensor projection;  ///< [layer_input_width][width]
    VectorId projection_norm;
    gguf::Tensor gate;  ///< [layer_input_width][width]
    gguf::Tensor out;   ///< [width][layer_input_width]
    VectorId post_norm;
};

/// A first step, in which the streams look at the token's rows in ModelSpec::ngrams.
struct NgramSpec {
    gguf::Tensor key;    ///< [streams * width][width]
    gguf::Tensor value;  ///< [width][width]
    VectorId key_norm, query_norm, convolution_norm;
    ConvolutionSpec convolution;
};

/// A draft head's first step, which joins a token's embedding and the state of the token before it.
struct FusionSpec {
    VectorId embedding_norm, state_norm;
    /// [width][embedding | state], which makes the residual. Without it the mixer reads the two,
    /// and the residual is the state.
    std::optional<gguf::Tensor> projection;
    bool norms_residual = false;  ///< Then it is the state after its norm.
};

/// It has a mixer, a feed-forward step, or both.
struct LayerSpec {
    MixerSpec mixer;
    FeedForwardSpec feed_forward;
    std::optional<LayerInputSpec> input;  ///< All layers have one, or none.
    VectorId scale;  ///< One number, for the layer's result. Its last step then has a `post_norm`.
    std::optional<MixtureSpec> mixture;
    std::optional<NgramSpec> ngram;
    std::optional<FusionSpec> fusion;
    /// A head's first layer holds it for the target's passes; see HeadSpec.
    std::optional<gguf::Tensor> taps_projection;

    [[nodiscard]] bool has_mixer() const { return !mixer.in.empty(); }
    [[nodiscard]] bool has_dense_step() const { return !feed_forward.gate_up.empty(); }
    /// Of the mixer's recurrent state. That of `ngram` follows it.
    [[nodiscard]] int mixer_state_floats() const;
};

/// A layer's matrices as they are streamed, in the order of use.
enum LayerGroup {
    Fusion,
    Ngram,
    MixerStreams,
    MixerIn,
    MixerOut,
    FeedForwardStreams,
    GateUp,
    Down,
    ExpertLatent,
    LayerInput,
    LayerGroupCount
};

/// By LayerGroup, and without the experts. A group that the layer does not have is empty.
std::array<std::vector<gguf::Tensor>, LayerGroupCount> layer_groups(const LayerSpec& layer);

/// The widths of the activations within a layer; 0 for those that it does not have.
struct LayerWidths {
    explicit LayerWidths(const LayerSpec& layer);

    int projected;
    int side;
    int mixed;
    int hidden;
    int expert = 0;  ///< Of an expert's input and result.
    int expert_hidden = 0;
};

}  // namespace spillway
