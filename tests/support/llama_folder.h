// The files of a tiny Llama model, as Hugging Face holds them.
#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace spillway::testing {

using Folder = std::map<std::string, std::string>;

struct Weight {
    std::string name;
    int rows;  ///< 0 for a vector.
    int columns;
};

/// Every weight is the number of its row plus one, as BF16.
inline std::string safetensors(const std::vector<Weight>& weights) {
    std::string header = R"({"__metadata__":{"format":"pt"})";
    std::string data;
    for (const auto& [name, rows, columns] : weights) {
        const size_t start = data.size();
        for (int i = 0; i < std::max(rows, 1) * columns; ++i) {
            const int row = i / columns;
            const auto bits = std::bit_cast<uint32_t>(static_cast<float>(row + 1));
            data += {static_cast<char>(bits >> 16), static_cast<char>(bits >> 24)};
        }
        header += ",\"model." + name + ".weight\":" + R"({"dtype":"BF16","shape":[)" +
                  (rows > 0 ? std::to_string(rows) + "," : "") + std::to_string(columns) +
                  R"(],"data_offsets":[)" + std::to_string(start) + "," +
                  std::to_string(data.size()) + "]}";
    }
    const uint64_t size = header.size() + 1;
    return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header + "}" + data;
}

inline std::vector<Weight> llama_weights() {
    return {{"embed_tokens", 8, 32},
            {"norm", 0, 32},
            {"layers.0.input_layernorm", 0, 32},
            {"layers.0.post_attention_layernorm", 0, 32},
            {"layers.0.self_attn.q_proj", 8, 32},
            {"layers.0.self_attn.k_proj", 4, 32},
            {"layers.0.self_attn.v_proj", 4, 32},
            {"layers.0.self_attn.o_proj", 32, 8},
            {"layers.0.mlp.gate_proj", 32, 32},
            {"layers.0.mlp.up_proj", 32, 32},
            {"layers.0.mlp.down_proj", 32, 32}};
}

inline Folder llama_folder() {
    return {
        {"config.json",
         R"({"model_type": "llama", "num_hidden_layers": 1, "hidden_size": 32, )"
         R"("intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 1, )"
         R"("head_dim": 4, "vocab_size": 8, "max_position_embeddings": 64, "rms_norm_eps": 1e-5, )"
         R"("rope_theta": 10000, "rope_scaling": null, "tie_word_embeddings": true})"},
        {"tokenizer.json", R"({"added_tokens": [{"id": 0, "content": "<s>", "special": true}], )"
                           R"("pre_tokenizer": {"type": "ByteLevel"}, "model": {"type": "BPE", )"
                           R"("vocab": {"a": 1, "b": 2, "ab": 3, "Ġ": 4, "Ġa": 5}, )"
                           R"("merges": ["a b", ["Ġ", "a"]]}})"},
        {"tokenizer_config.json", R"({"bos_token": {"content": "<s>"}, "add_bos_token": true, )"
                                  R"("chat_template": "{{ bos_token }}!"})"},
        {"model.safetensors", safetensors(llama_weights())}};
}

}  // namespace spillway::testing
