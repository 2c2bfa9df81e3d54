#include "model/model_spec.h"

namespace spillway {

uint64_t ModelSpec::weight_bytes() const {
    uint64_t bytes = output.bytes;
    for (const LayerSpec& layer : layers) {
        for (const std::vector<gguf::Tensor>& group : layer_groups(layer)) {
            for (const gguf::Tensor& matrix : group) bytes += matrix.bytes;
        }
        if (!layer.mixture) continue;
        for (const ExpertTensor& tensor : layer.mixture->tensors)
            bytes += experts * tensor.first.bytes;
    }
    return bytes;
}

CacheSpec cache_spec(const ModelSpec& spec) {
    CacheSpec cache{.takes_trees = spec.takes_trees,
                    .final_state_width = spec.kept_state_width,
                    .keeps_only_a_trees_states = spec.is_draft_head()};
    for (const LayerSpec& layer : spec.layers) {
        LayerCacheSpec& kept = cache.layers.emplace_back();
        if (const std::optional<AttentionSpec>& attention = layer.mixer.attention) {
            kept = {attention->heads, attention->window, attention->cache_layer};
            kept.keys_are_values = attention->latent.has_value();
            if (attention->indexer) kept.indexer = attention->indexer->shape;
        }
        if (layer.mixer.delta_net) kept.delta_net = layer.mixer.delta_net->heads;
        if (layer.mixer.convolution) kept.convolution = layer.mixer.convolution->shape;
        if (layer.mixer.mamba) {
            kept.mamba = layer.mixer.mamba->shape;
            kept.convolution = layer.mixer.mamba->convolution.shape;
            kept.history_offset = kept.mamba->state_floats();
        }
        if (layer.ngram) {
            kept.convolution = layer.ngram->convolution.shape;
            kept.history_offset = layer.mixer_state_floats();
        }
        if (kept.delta_net || kept.convolution || kept.indexer) {
            cache.logged_nodes = spec.logged_nodes;
            cache.takes_guesses = cache.logged_nodes > 0;
        }
        // Kernels read four floats at a time.
        kept.state_floats =
            padded_width(layer.mixer_state_floats() +
                         (layer.ngram ? layer.ngram->convolution.shape.state_floats() : 0));
    }
    return cache;
}

}  // namespace spillway
