#include "model/layer_spec.h"

namespace spillway {
namespace {

using Matrices = std::vector<gguf::Tensor>;

int total_rows(const Matrices& matrices) {
    int rows = 0;
    for (const gguf::Tensor& matrix : matrices) rows += static_cast<int>(matrix.shape[1]);
    return rows;
}

Matrices matrices_of(const std::optional<StreamSpec>& streams) {
    if (!streams) return {};
    Matrices all = streams->down;
    all.push_back(streams->up);
    return all;
}

Matrices matrices_before_mixing(const MixerSpec& mixer) {
    Matrices all = mixer.in;
    all.insert(all.end(), mixer.side.begin(), mixer.side.end());
    if (mixer.attention && mixer.attention->latent) {
        const LatentSpec& latent = *mixer.attention->latent;
        if (latent.query_up) all.push_back(*latent.query_up);
        if (latent.key_up) all.push_back(*latent.key_up);
        all.push_back(latent.value_up);
    }
    return all;
}

}  // namespace

int LayerSpec::mixer_state_floats() const {
    if (mixer.delta_net) return mixer.delta_net->heads.state_floats();
    if (mixer.mamba)
        return mixer.mamba->shape.state_floats() + mixer.mamba->convolution.shape.state_floats();
    if (mixer.convolution) return mixer.convolution->shape.state_floats();
    return mixer.attention && mixer.attention->indexer ? mixer.attention->indexer->shape.size : 0;
}

std::array<Matrices, LayerGroupCount> layer_groups(const LayerSpec& layer) {
    std::array<Matrices, LayerGroupCount> groups;
    if (layer.fusion && layer.fusion->projection) groups[Fusion] = {*layer.fusion->projection};
    if (layer.taps_projection) groups[Fusion] = {*layer.taps_projection};
    if (layer.ngram) groups[Ngram] = {layer.ngram->key, layer.ngram->value};
    groups[MixerStreams] = matrices_of(layer.mixer.streams);
    groups[MixerIn] = matrices_before_mixing(layer.mixer);
    if (layer.has_mixer()) groups[MixerOut] = {layer.mixer.out};
    groups[FeedForwardStreams] = matrices_of(layer.feed_forward.streams);
    groups[GateUp] = layer.feed_forward.gate_up;
    if (layer.has_dense_step()) groups[Down] = {layer.feed_forward.down};
    if (layer.mixture) groups[ExpertLatent] = layer.mixture->latent;
    if (layer.input)
        groups[LayerInput] = {layer.input->projection, layer.input->gate, layer.input->out};
    return groups;
}

LayerWidths::LayerWidths(const LayerSpec& layer)
    : projected(total_rows(layer.mixer.in)),
      side(total_rows(layer.mixer.side)),
      mixed(layer.has_mixer() ? static_cast<int>(layer.mixer.out.shape[0]) : 0),
      hidden(layer.has_dense_step() ? static_cast<int>(layer.feed_forward.down.shape[0]) : 0) {
    if (layer.mixer.delta_net) projected = padded_width(projected);  // It is read four at a time.
    if (!layer.mixture) return;
    const std::vector<int64_t>& shape = layer.mixture->tensors.front().first.shape;
    expert = static_cast<int>(shape[0]);
    expert_hidden = static_cast<int>(shape[1]);
}

}  // namespace spillway
