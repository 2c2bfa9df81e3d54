#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spillway/error.h"

namespace spillway::text::jinja {

/// A failure whose message already says where in the template it is.
class LocatedError : public Error {
public:
    LocatedError(int line, const std::string& cause)
        : Error("line " + std::to_string(line) + ": " + cause) {}
};

struct Lexeme {
    enum class Type { Text, OutputStart, BlockStart, TagEnd, Name, Symbol, String, Number, End };

    Type type;
    std::string text;  ///< A string's escapes are resolved.
    int line;
};

/// Cuts a template up as Jinja does with trim_blocks and lstrip_blocks. The last lexeme is End.
std::vector<Lexeme> lex(std::string_view source);

}  // namespace spillway::text::jinja
