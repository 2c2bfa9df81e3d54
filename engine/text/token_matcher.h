#pragma once

#include <bitset>
#include <functional>

#include "text/vocabulary.h"

namespace spillway::text {

/// Finds the tokens that are matched as whole strings before any merging: control tokens, and
/// added ones such as "<think>".
class TokenMatcher {
public:
    explicit TokenMatcher(const Vocabulary& vocabulary);

    [[nodiscard]] bool may_start_with(unsigned char byte) const { return first_bytes_[byte]; }

    /// The longest token that starts `text` and that `accept` agrees to.
    [[nodiscard]] std::optional<Token> match(std::string_view text,
                                             const std::function<bool(Token)>& accept) const;

private:
    // A trie. Node 0 is its root, and an edge's key is its parent * 256 + its byte.
    std::unordered_map<size_t, size_t> edges_;
    std::vector<std::optional<Token>> nodes_{1};
    std::bitset<256> first_bytes_;
};

}  // namespace spillway::text
