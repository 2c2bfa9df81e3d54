#pragma once

#include "text/join_queue.h"
#include "text/vocabulary.h"

namespace spillway::text {

/// tokenizer.ggml.merges: which pairs of tokens join, and in what order.
class MergeTable {
public:
    MergeTable(const gguf::Metadata& metadata, const Vocabulary& vocabulary, Spelling spelling);

    [[nodiscard]] std::optional<Join> find(Token left, Token right) const {
        const auto entry = joins_.find(pair_key(left, right));
        return entry == joins_.end() ? std::nullopt : std::optional(entry->second);
    }

private:
    static uint64_t pair_key(Token left, Token right) {
        return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
    }

    std::unordered_map<uint64_t, Join> joins_;
};

}  // namespace spillway::text
