#pragma once

#include <string>
#include <string_view>

namespace spillway::text::utf8 {

inline constexpr char32_t replacement = 0xfffd;

struct Character {
    char32_t code;
    size_t bytes;
};

/// The first character of a text that is not empty. An invalid byte reads as `replacement`.
Character first(std::string_view text);

std::string encode(char32_t code);

/// `text` with `replacement` for every invalid byte.
std::string repair(std::string_view text);

/// How many bytes at the end start a character that is not yet whole.
size_t unfinished_bytes(std::string_view text);

inline bool is_continuation(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

}  // namespace spillway::text::utf8
