#include "import/llama_config.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "gguf/encode.h"
#include "quant/floats.h"

namespace spillway::importer {
namespace {

constexpr int64_t max_size = 1 << 22;
constexpr int64_t max_context = 1 << 30;

void check_is_llama(const Json& config) {
    const Json type = config["model_type"];
    if (!type.is("llama") && !type.is("mistral")) {
        type.refuse("is " + gguf::printable(type.text()) +
                    ", but only Llama models import. Download a GGUF of this one");
    }
    const Json activation = config["hidden_act"];
    if (!activation.is_null() && !activation.is("silu")) activation.refuse("should be silu");
    if (config["rope_interleaved"].flag()) config["rope_interleaved"].refuse("should be false");
}

LlamaShape read_shape(const Json& config) {
    const auto size_or = [&](const char* key, int64_t otherwise) {
        return config[key].is_null() ? otherwise : config[key].integer(1, max_size);
    };
    LlamaShape shape{.layers = config["num_hidden_layers"].integer(1, 4096),
                     .width = config["hidden_size"].integer(1, max_size),
                     .ffn = config["intermediate_size"].integer(1, max_size),
                     .heads = config["num_attention_heads"].integer(1, max_size),
                     .vocabulary = config["vocab_size"].integer(1, max_size),
                     .tied_output = config["tie_word_embeddings"].flag()};
    shape.kv_heads = size_or("num_key_value_heads", shape.heads);
    shape.head_size = size_or("head_dim", shape.width / shape.heads);
    if (shape.heads % shape.kv_heads != 0) {
        config["num_key_value_heads"].refuse("should divide num_attention_heads");
    }
    if (shape.head_size == 0 || shape.head_size % 2 != 0)
        config["head_dim"].refuse("should be even");
    return shape;
}

/// Llama 3.1 slows the rotations that turn few times in the original context, and blends between.
std::vector<float> llama3_factors(const Json& scaling, double base, int64_t head_size) {
    const double factor = scaling["factor"].positive_number();
    const double low = scaling["low_freq_factor"].positive_number();
    const double high = scaling["high_freq_factor"].positive_number();
    const double context = scaling["original_max_position_embeddings"].positive_number();
    if (high <= low) scaling["high_freq_factor"].refuse("should be above low_freq_factor");
    std::vector<float> factors;
    for (int64_t i = 0; i < head_size; i += 2) {
        const double frequency =
            std::pow(base, -static_cast<double>(i) / static_cast<double>(head_size));
        const double turns = context * frequency / (2 * std::numbers::pi);
        const double kept = std::clamp((turns - low) / (high - low), 0.0, 1.0);
        factors.push_back(static_cast<float>(1 / (kept + (1 - kept) / factor)));
    }
    return factors;
}

void add_rotation(const Json& config, int64_t head_size, gguf::Writer& writer) {
    const auto either = [](const Json& first, const Json& second) {
        return first.is_null() ? second : first;
    };
    const Json scaling = either(config["rope_parameters"], config["rope_scaling"]);
    const Json theta = either(scaling["rope_theta"], config["rope_theta"]);
    const float base = theta.is_null() ? 10000 : theta.positive_number();
    writer.set("llama.rope.freq_base", base);

    const Json type = either(scaling["rope_type"], scaling["type"]);
    if (type.is("linear")) {
        writer.set("llama.rope.scaling.type", "linear");
        writer.set("llama.rope.scaling.factor", scaling["factor"].positive_number());
    } else if (type.is("llama3")) {
        writer.add_tensor("rope_freqs.weight", quant::F32::type, {head_size / 2},
                          [factors = llama3_factors(scaling, base, head_size)] {
                              return gguf::encode_weights(quant::F32::type, factors);
                          });
    } else if (!type.is_null() && !type.is("default")) {
        type.refuse("is " + gguf::printable(type.text()) + ", but only linear and llama3 import");
    }
}

}  // namespace

LlamaShape add_llama_config(const Json& config, gguf::Writer& writer) {
    check_is_llama(config);
    const LlamaShape shape = read_shape(config);
    int64_t context = config["max_position_embeddings"].integer(1, max_context);
    // Within its window, sliding attention is full attention.
    if (const Json window = config["sliding_window"]; !window.is_null()) {
        context = std::min(context, window.integer(1, max_context));
    }

    writer.set("general.architecture", "llama");
    for (const auto& [key, count] : {std::pair{"llama.block_count", shape.layers},
                                     {"llama.context_length", context},
                                     {"llama.embedding_length", shape.width},
                                     {"llama.feed_forward_length", shape.ffn},
                                     {"llama.vocab_size", shape.vocabulary},
                                     {"llama.attention.head_count", shape.heads},
                                     {"llama.attention.head_count_kv", shape.kv_heads},
                                     {"llama.attention.key_length", shape.head_size},
                                     {"llama.attention.value_length", shape.head_size},
                                     {"llama.rope.dimension_count", shape.head_size}}) {
        writer.set(key, static_cast<uint32_t>(count));
    }
    writer.set("llama.attention.layer_norm_rms_epsilon", config["rms_norm_eps"].positive_number());
    add_rotation(config, shape.head_size, writer);
    return shape;
}

}  // namespace spillway::importer
