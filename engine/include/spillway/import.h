#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "spillway/error.h"

namespace spillway {

/// Converts a Hugging Face folder of a Llama model to a Q8_0 GGUF file, on the calling thread.
///
/// The folder holds config.json, tokenizer.json, tokenizer_config.json, and model.safetensors or
/// its shards with their index. `gguf` appears whole or not at all. `on_progress` counts bytes of
/// weights read, and cancels by returning false. A failure or a cancellation throws Error.
void import_safetensors(
    const std::filesystem::path& folder, const std::filesystem::path& gguf,
    const std::function<bool(uint64_t done_bytes, uint64_t total_bytes)>& on_progress);

}  // namespace spillway
