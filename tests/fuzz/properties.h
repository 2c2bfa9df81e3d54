// What must hold for any input at all. Tests feed these seeded mutations, and the fuzzers their
// own. Each throws std::logic_error if it does not hold.
#pragma once

#include <filesystem>
#include <string_view>

namespace spillway::testing {

/// The file is refused with an Error, or its tensors lie inside it. True if it opened.
bool check_gguf(const std::filesystem::path& path);

/// The template is refused with an Error, or prints valid UTF-8. True if it rendered.
bool check_template(std::string_view source);

/// Every tokenizer gives the text back, with U+FFFD for its invalid bytes.
void check_tokenizers(std::string_view text);

}  // namespace spillway::testing
