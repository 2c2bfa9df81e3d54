#pragma once

#include "gguf/writer.h"
#include "import/json_file.h"

namespace spillway::importer {

/// Gives `writer` the vocabulary and the chat template of a Hugging Face folder. `config` is its
/// config.json, and `size` the number of token embeddings.
void add_tokenizer(const std::filesystem::path& folder, const Json& config, int64_t size,
                   gguf::Writer& writer);

}  // namespace spillway::importer
