// A page as a file: a header, the tokens and the data. A checksum covers them and the page's name.
#pragma once

#include <optional>

#include "cache/kept/page.h"

namespace spillway {

[[nodiscard]] uint64_t page_file_bytes(const Page& page);

/// Makes a new file that only its owner can read. False if that fails, as on a full disk; a part of
/// the file may then be left.
[[nodiscard]] bool write_page(const std::filesystem::path& path, const PageName& name,
                              const Page& page);

/// Nothing unless the file is this user's, and is whole and that very page.
std::optional<Page> read_page(const std::filesystem::path& path, const PageName& name);
/// The tokens alone, unchecked; none if they cannot be read.
std::vector<Token> peek_page_tokens(const std::filesystem::path& path);

}  // namespace spillway
