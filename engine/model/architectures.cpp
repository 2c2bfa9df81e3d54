#include "model/architectures.h"

#include <array>

#include "spillway/error.h"

namespace spillway {
namespace {

struct Architecture {
    std::string_view name;
    ModelSpec (*read)(SpecReader&);
};

constexpr std::array architectures{
    Architecture{"llama", read_llama},
};

}  // namespace

ModelSpec read_model_spec(const gguf::File& file) {
    const auto name = file.metadata().string("general.architecture");
    if (!name)
        throw Error("The file does not say what architecture it has (general.architecture).");
    std::string supported;
    for (const Architecture& architecture : architectures) {
        if (architecture.name == *name) {
            SpecReader reader(file, *name);
            ModelSpec spec = architecture.read(reader);
            reader.require_all_tensors_used();
            return spec;
        }
        supported += (supported.empty() ? "" : ", ") + std::string(architecture.name);
    }
    throw Error("The architecture \"" + name->substr(0, 64) +
                "\" is not supported. Spillway runs: " + supported + ".");
}

WeightLayout weight_layout(const ModelSpec& spec) {
    const auto group = [](const auto&... tensors) { return WeightGroup(std::array{tensors...}); };
    WeightLayout layout{.output = WeightBlock({group(spec.output)})};
    for (const LayerSpec& layer : spec.layers) {
        layout.layers.emplace_back(std::vector{group(layer.query, layer.key, layer.value),
                                               group(layer.attention_out),
                                               group(layer.gate, layer.up), group(layer.down)});
    }
    return layout;
}

}  // namespace spillway
