// Llama 2 and 3, Mistral, SmolLM2 and their kin.
#include "model/architectures.h"
#include "spillway/error.h"

namespace spillway {
namespace {

// Far above any real model, and low enough that products of them fit an int.
constexpr int max_layers = 1024;
constexpr int max_width = 1 << 17;
constexpr int max_heads = 512;
constexpr int max_vocabulary = 1 << 21;
constexpr int max_context = 1 << 30;

HeadShape read_heads(const SpecReader& reader, int width) {
    HeadShape shape;
    shape.heads = reader.count("attention.head_count", max_heads);
    shape.kv_heads = reader.count("attention.head_count_kv", shape.heads, shape.heads);
    shape.size = reader.count("attention.key_length", max_head_size, width / shape.heads);
    if (shape.heads % shape.kv_heads != 0) {
        throw Error("The model's attention heads are not a multiple of its key and value heads.");
    }
    if (reader.count("attention.value_length", max_head_size, shape.size) != shape.size) {
        throw Error("Models whose keys and values differ in length are not supported.");
    }
    return shape;
}

LayerSpec read_layer(SpecReader& reader, const ModelSpec& spec, int index) {
    const auto name = [&](const char* part) {
        return "blk." + std::to_string(index) + "." + part + ".weight";
    };
    const int kv_width = spec.heads.kv_heads * spec.heads.size;
    return {
        .attention_norm = reader.vector(name("attn_norm"), spec.width),
        .query = reader.matrix(name("attn_q"), spec.attention_width(), spec.width),
        .key = reader.matrix(name("attn_k"), kv_width, spec.width),
        .value = reader.matrix(name("attn_v"), kv_width, spec.width),
        .attention_out = reader.matrix(name("attn_output"), spec.width, spec.attention_width()),
        .ffn_norm = reader.vector(name("ffn_norm"), spec.width),
        .gate = reader.matrix(name("ffn_gate"), spec.ffn_width, spec.width),
        .up = reader.matrix(name("ffn_up"), spec.ffn_width, spec.width),
        .down = reader.matrix(name("ffn_down"), spec.width, spec.ffn_width),
    };
}

}  // namespace

ModelSpec read_llama(SpecReader& reader) {
    if (reader.integer("expert_count").value_or(0) > 0) {
        throw Error("Mixture-of-experts models, such as Mixtral, are not supported.");
    }
    ModelSpec spec;
    spec.vocabulary_size = reader.rows_of("token_embd.weight", max_vocabulary);
    spec.width = reader.count("embedding_length", max_width);
    spec.ffn_width = reader.count("feed_forward_length", max_width);
    spec.heads = read_heads(reader, spec.width);
    spec.trained_context_tokens = reader.count("context_length", max_context);
    spec.norm_epsilon =
        static_cast<float>(reader.positive("attention.layer_norm_rms_epsilon", 1e-5));
    spec.rope = read_rope(reader, spec.heads.size);

    spec.embeddings = reader.matrix("token_embd.weight", spec.vocabulary_size, spec.width);
    const int layers = reader.count("block_count", max_layers);
    for (int i = 0; i < layers; ++i) spec.layers.push_back(read_layer(reader, spec, i));
    spec.output_norm = reader.vector("output_norm.weight", spec.width);
    spec.output = reader.has_tensor("output.weight")
                      ? reader.matrix("output.weight", spec.vocabulary_size, spec.width)
                      : spec.embeddings;
    return spec;
}

}  // namespace spillway
