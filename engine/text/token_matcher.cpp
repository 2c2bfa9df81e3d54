#include "text/token_matcher.h"

#include "spillway/error.h"
#include "text/utf8.h"

namespace spillway::text {

TokenMatcher::TokenMatcher(const Vocabulary& vocabulary) {
    constexpr size_t max_token_bytes = 256;  // Bounds the work at each byte of a text.
    constexpr size_t max_nodes = 1 << 22;
    for (Token token = 0; token < vocabulary.size(); ++token) {
        using enum TokenKind;
        const TokenKind kind = vocabulary.kind(token);
        const std::string& text = vocabulary.text(token);
        if (kind != Control && kind != Unknown && kind != UserDefined) continue;
        // A match must not cut a character in two.
        if (text.empty() || text.size() > max_token_bytes || utf8::repair(text) != text) continue;

        size_t node = 0;
        for (const unsigned char byte : text) {
            node = edges_.try_emplace(node * 256 + byte, nodes_.size()).first->second;
            if (node == nodes_.size()) nodes_.emplace_back();
        }
        if (nodes_.size() > max_nodes) throw Error("The model has too many special tokens.");
        if (!nodes_[node]) nodes_[node] = token;
        first_bytes_.set(static_cast<unsigned char>(text[0]));
    }
}

std::optional<Token> TokenMatcher::match(std::string_view text,
                                         const std::function<bool(Token)>& accept) const {
    std::optional<Token> longest;
    size_t node = 0;
    for (const unsigned char byte : text) {
        const auto edge = edges_.find(node * 256 + byte);
        if (edge == edges_.end()) break;
        node = edge->second;
        if (const auto token = nodes_[node]; token && accept(*token)) longest = token;
    }
    return longest;
}

}  // namespace spillway::text
