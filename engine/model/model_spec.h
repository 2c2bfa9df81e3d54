// A model, as the forward pass needs to know it. Shapes are [rows][columns].
#pragma once

#include <optional>
#include <vector>

#include "gguf/gguf_file.h"
#include "stream/weight_layout.h"

namespace spillway {

struct LayerSpec {
    gguf::Tensor attention_norm;  ///< [width]
    gguf::Tensor query;           ///< [heads * head size][width]
    gguf::Tensor key;             ///< [kv_heads * head size][width]
    gguf::Tensor value;           ///< [kv_heads * head size][width]
    gguf::Tensor attention_out;   ///< [width][heads * head size]
    gguf::Tensor ffn_norm;        ///< [width]
    gguf::Tensor gate;            ///< [ffn_width][width]
    gguf::Tensor up;              ///< [ffn_width][width]
    gguf::Tensor down;            ///< [width][ffn_width]
};

/// A layer's matrices as they are streamed, in the order of use.
enum LayerGroup { QueryKeyValue, AttentionOut, GateUp, Down };

struct RopeSpec {
    std::vector<double> frequencies;       ///< Radians per position, for each pair that turns.
    std::optional<gguf::Tensor> divisors;  ///< Of those frequencies.
};

struct ModelSpec {
    int width = 0;
    int ffn_width = 0;
    HeadShape heads;
    int vocabulary_size = 0;
    int trained_context_tokens = 0;
    float norm_epsilon = 0;
    RopeSpec rope;

    gguf::Tensor embeddings;  ///< [vocabulary_size][width]
    std::vector<LayerSpec> layers;
    gguf::Tensor output_norm;  ///< [width]
    gguf::Tensor output;       ///< [vocabulary_size][width]; may be the embeddings.

    [[nodiscard]] int layer_count() const { return static_cast<int>(layers.size()); }
    [[nodiscard]] int attention_width() const { return heads.heads * heads.size; }
    [[nodiscard]] int qkv_width() const { return (heads.heads + 2 * heads.kv_heads) * heads.size; }
};

/// Throws Error for an architecture that is not supported, or a file that contradicts itself.
ModelSpec read_model_spec(const gguf::File& file);

WeightLayout weight_layout(const ModelSpec& spec);

}  // namespace spillway
