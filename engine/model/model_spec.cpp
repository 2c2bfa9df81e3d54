#include "model/model_spec.h"

#include <algorithm>
#include <array>

namespace spillway {
namespace {

int total_rows(const std::vector<gguf::Tensor>& matrices) {
    int rows = 0;
    for (const gguf::Tensor& matrix : matrices) rows += static_cast<int>(matrix.shape[1]);
    return rows;
}

WeightBlock expert_block(const MixtureSpec& mixture, int experts) {
    std::vector<WeightGroup> groups;
    for (int expert = 0; expert < experts; ++expert) {
        std::vector<gguf::Tensor> tensors;
        for (const auto& [first, stride_bytes] : mixture.tensors)
            tensors.emplace_back(first).offset += expert * stride_bytes;
        groups.emplace_back(tensors);
    }
    return WeightBlock(std::move(groups));
}

bool has_dense_matrices(const LayerSpec& layer) {
    return !layer.mixture || layer.mixture->shared_router;
}

}  // namespace

LayerWidths::LayerWidths(const LayerSpec& layer)
    : projected(total_rows(layer.mixer.in)),
      gates(total_rows(layer.mixer.gates)),
      mixed(static_cast<int>(layer.mixer.out.shape[0])),
      hidden(has_dense_matrices(layer) ? static_cast<int>(layer.feed_forward.down.shape[0]) : 0),
      expert_hidden(layer.mixture ? static_cast<int>(layer.mixture->tensors[0].first.shape[1])
                                  : 0) {}

int ModelSpec::widest_window() const {
    int window = 0;
    for (const LayerSpec& layer : layers) {
        if (layer.mixer.attention) window = std::max(window, layer.mixer.attention->window);
    }
    return window;
}

WeightLayout weight_layout(const ModelSpec& spec) {
    const auto group = [](const auto&... tensors) { return WeightGroup(std::array{tensors...}); };
    WeightLayout layout{.output = WeightBlock({group(spec.output)}),
                        .used_experts = spec.used_experts,
                        .gate_limit = spec.gate_limit};
    for (const LayerSpec& layer : spec.layers) {
        std::vector<gguf::Tensor> mixer_in = layer.mixer.in;
        mixer_in.insert(mixer_in.end(), layer.mixer.gates.begin(), layer.mixer.gates.end());
        const FeedForwardSpec& ffn = layer.feed_forward;
        std::vector groups{WeightGroup(mixer_in), group(layer.mixer.out)};
        if (layer.mixture) layout.experts.push_back(expert_block(*layer.mixture, spec.experts));
        if (has_dense_matrices(layer))
            groups.insert(groups.end(), {group(ffn.gate, ffn.up), group(ffn.down)});
        if (layer.input)
            groups.push_back(group(layer.input->projection, layer.input->gate, layer.input->out));
        layout.layers.emplace_back(std::move(groups));
    }
    return layout;
}

}  // namespace spillway
