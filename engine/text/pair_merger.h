#pragma once

#include <optional>
#include <vector>

#include "text/join_queue.h"

namespace spillway::text {

/// The loop that both tokenizers share: joins the best pair of neighbours, the leftmost among
/// equals, until no pair can join.
class PairMerger {
public:
    static constexpr Token no_token = -1;

    /// A run of the word's bytes. It is stored at the index of its first byte.
    struct Symbol {
        Token token = no_token;
        int32_t at = 0;
        int32_t bytes = 0;  ///< 0 where no symbol starts.
        int32_t previous = -1;
    };

    /// Appends a symbol to the word.
    void add(Token token, size_t bytes) {
        const auto at = static_cast<int32_t>(symbols_.size());
        symbols_.push_back({token, at, static_cast<int32_t>(bytes), last_});
        symbols_.resize(at + bytes);
        last_ = at;
    }

    /// `join(left, right)` gives an optional Join. Calls `emit(symbol)` for each that is left, and
    /// starts a new word.
    template <class JoinFunction, class Emit>
    void finish_word(const JoinFunction& join, const Emit& emit) {
        const auto size = static_cast<int32_t>(symbols_.size());
        const auto offer = [&](int32_t at) {
            if (at < 0 || at + symbols_[at].bytes == size) return;
            const Symbol& left = symbols_[at];
            const Symbol& right = symbols_[at + left.bytes];
            if (const std::optional<Join> joined = join(left, right)) {
                queue_.push({*joined, at, left.bytes + right.bytes});
            }
        };
        for (int32_t at = 0; at < size; at += symbols_[at].bytes) offer(at);

        while (!queue_.empty()) {
            const JoinQueue::Entry best = queue_.pop();
            if (!apply(best)) continue;
            offer(symbols_[best.at].previous);
            offer(best.at);
        }

        for (int32_t at = 0; at < size; at += symbols_[at].bytes) emit(symbols_[at]);
        symbols_.clear();
        last_ = -1;
    }

private:
    /// False for a stale entry. Symbols only grow, so their sizes give it away.
    bool apply(const JoinQueue::Entry& candidate) {
        Symbol& left = symbols_[candidate.at];
        if (left.bytes == 0 || left.bytes >= candidate.bytes) return false;
        Symbol& right = symbols_[left.at + left.bytes];
        if (left.bytes + right.bytes != candidate.bytes) return false;
        left.token = candidate.join.token;
        left.bytes = candidate.bytes;
        right.bytes = 0;
        const size_t next = left.at + left.bytes;
        if (next < symbols_.size()) symbols_[next].previous = left.at;
        return true;
    }

    std::vector<Symbol> symbols_;
    JoinQueue queue_;
    int32_t last_ = -1;
};

}  // namespace spillway::text
