#pragma once

#include "gguf/writer.h"
#include "import/json_file.h"

namespace spillway::importer {

struct LlamaShape {
    int64_t layers;
    int64_t width;
    int64_t ffn;
    int64_t heads;
    int64_t kv_heads;
    int64_t head_size;
    int64_t vocabulary;
    bool tied_output;
};

/// Checks config.json, and gives `writer` the model's settings and any factors for its rotations.
LlamaShape add_llama_config(const Json& config, gguf::Writer& writer);

}  // namespace spillway::importer
