#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "spillway/types.h"

namespace spillway::testing {

/// Llama from its definition, in double precision, sharing only the file reader and the block
/// decoder with the engine. Gives [tokens][vocabulary].
std::vector<float> plain_llama_logits(const std::filesystem::path& path,
                                      std::span<const Token> tokens);

}  // namespace spillway::testing
