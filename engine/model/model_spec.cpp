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

WeightBlock expert_block(const FeedForwardSpec& first, int experts) {
    std::array tensors{first.gate, first.up, first.down};
    std::vector<WeightGroup> groups;
    for (int expert = 0; expert < experts; ++expert) {
        groups.emplace_back(tensors);
        for (gguf::Tensor& tensor : tensors) tensor.offset += tensor.bytes;
    }
    return WeightBlock(std::move(groups));
}

}  // namespace

LayerWidths::LayerWidths(const LayerSpec& layer)
    : projected(total_rows(layer.mixer.in)),
      gates(total_rows(layer.mixer.gates)),
      mixed(static_cast<int>(layer.mixer.out.shape[0])),
      hidden(static_cast<int>(layer.feed_forward.down.shape[0])) {}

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
                        .used_experts = spec.used_experts};
    for (const LayerSpec& layer : spec.layers) {
        std::vector<gguf::Tensor> mixer_in = layer.mixer.in;
        mixer_in.insert(mixer_in.end(), layer.mixer.gates.begin(), layer.mixer.gates.end());
        const FeedForwardSpec& ffn = layer.feed_forward;
        std::vector groups{WeightGroup(mixer_in), group(layer.mixer.out)};
        if (ffn.router) {
            layout.experts.push_back(expert_block(ffn, spec.experts));
        } else {
            groups.insert(groups.end(), {group(ffn.gate, ffn.up), group(ffn.down)});
        }
        if (layer.input)
            groups.push_back(group(layer.input->projection, layer.input->gate, layer.input->out));
        layout.layers.emplace_back(std::move(groups));
    }
    return layout;
}

}  // namespace spillway
