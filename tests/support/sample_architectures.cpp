#include "support/sample_architectures.h"

#include "support/random_tensors.h"

namespace spillway::testing {

std::map<std::string, gguf::Writer> sample_architectures() {
    const auto small = [](const char* architecture) {
        return RandomModelOptions{.width = 64,
                                  .ffn = 96,
                                  .head_size = 16,
                                  .context = 4096,
                                  .type = quant::F32::type,
                                  .architecture = architecture};
    };
    std::map<std::string, gguf::Writer> models;
    for (const char* name : {"llama", "qwen2", "qwen3", "qwen35", "phi3", "gemma3", "gemma4"})
        models.emplace(name, random_model(small(name)));
    const auto variant = [&](const char* name, const RandomModelOptions& options) -> gguf::Writer& {
        return models.emplace(name, random_model(options)).first->second;
    };

    gguf::Writer& yarn = variant("qwen3-yarn", small("qwen3"));
    yarn.set("qwen3.rope.scaling.type", "yarn");
    yarn.set("qwen3.rope.scaling.factor", 4.0F);
    yarn.set("qwen3.rope.scaling.original_context_length", 1024U);

    // The tests' context is longer than the first of these, and shorter than the second.
    for (const auto& [name, original] : {std::pair{"phi3-long", 32U}, {"phi3-short", 4096U}}) {
        gguf::Writer& model = variant(name, small("phi3"));
        model.set("phi3.rope.dimension_count", 12U);
        model.set("phi3.rope.scaling.original_context_length", original);
        model.set("phi3.rope.scaling.attn_factor", 1.2F);
        RandomTensors tensors(model, {}, 2);
        tensors.floats("rope_factors_short.weight", {6}, 1.5F, 0.2F);
        tensors.floats("rope_factors_long.weight", {6}, 6, 2);
    }

    RandomModelOptions options = small("gemma3");
    options.layers = 62;
    options.head_size = 8;
    gguf::Writer& deep = variant("gemma3-27b", options);
    deep.erase("gemma3.attention.sliding_window_pattern");
    deep.erase("gemma3.rope.freq_base_swa");
    deep.erase("gemma3.final_logit_softcapping");
    deep.set("gemma3.rope.freq_base", 1e6F);
    deep.set("gemma3.rope.scaling.type", "linear");
    deep.set("gemma3.rope.scaling.factor", 8.0F);

    options = small("gemma4");
    options.layers = 6;
    options.heads = 2;
    options.head_size = 256;
    options.tied_output = true;
    options.shared_layers = 2;
    options.layer_input_width = 24;
    variant("gemma4-e4b", options);

    options = small("qwen35");
    options.head_size = 128;
    variant("qwen35-128", options);

    for (const auto& [name, architecture] : {std::pair{"mixtral", "llama"},
                                             {"qwen3moe", "qwen3moe"},
                                             {"qwen35moe", "qwen35moe"},
                                             {"qwen35moe-fused", "qwen35moe"},
                                             {"gpt-oss", "gpt-oss"}}) {
        options = small(architecture);
        options.layers = 2;
        options.experts = 6;
        options.used_experts = 3;
        options.fused_experts = std::string_view(name).ends_with("fused");
        variant(name, options);
    }
    gguf::Writer& oss = models.at("gpt-oss");
    oss.set("gpt-oss.rope.scaling.type", "yarn");
    oss.set("gpt-oss.rope.scaling.factor", 32.0F);
    oss.set("gpt-oss.rope.scaling.original_context_length", 128U);
    return models;
}

}  // namespace spillway::testing
