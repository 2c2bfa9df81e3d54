#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "spillway/types.h"

namespace spillway::text {

/// What two neighbouring symbols of a word may become.
struct Join {
    float rank;  ///< The lowest goes first.
    Token token;
};

/// Possible joins, best first and the leftmost among equals.
///
/// Joins of one rank mostly arrive from left to right. They are chained, and only the head of each
/// chain is in the heap, which therefore stays small even for a megabyte of one character.
class JoinQueue {
public:
    struct Entry {
        Join join;
        int32_t at;
        int32_t bytes;  ///< Of both symbols.
    };

    [[nodiscard]] bool empty() const { return heads_.empty(); }

    void push(const Entry& entry) {
        const auto index = static_cast<uint32_t>(links_.size());
        uint32_t& tail = tails_[static_cast<size_t>(entry.join.token) % tails_.size()];
        const bool chains = tail < index && links_[tail].next == open_end &&
                            links_[tail].entry.join.rank == entry.join.rank &&
                            links_[tail].entry.at <= entry.at;
        links_.push_back({entry, open_end});
        if (chains) {
            links_[tail].next = index;
        } else {
            push_head(index);
        }
        tail = index;
    }

    Entry pop() {
        std::pop_heap(heads_.begin(), heads_.end());
        Link& link = links_[heads_.back().index];
        heads_.pop_back();
        if (link.next != open_end) push_head(link.next);
        link.next = popped;
        const Entry entry = link.entry;
        if (heads_.empty()) links_.clear();
        return entry;
    }

private:
    static constexpr uint32_t open_end = 0;  // The first link follows no other.
    static constexpr uint32_t popped = UINT32_MAX;

    struct Link {
        Entry entry;
        uint32_t next;
    };

    struct Head {
        float rank;
        int32_t at;
        uint32_t index;

        bool operator<(const Head& other) const {
            return rank != other.rank ? rank > other.rank : at > other.at;
        }
    };

    void push_head(uint32_t index) {
        heads_.push_back({links_[index].entry.join.rank, links_[index].entry.at, index});
        std::push_heap(heads_.begin(), heads_.end());
    }

    std::vector<Link> links_;
    std::vector<Head> heads_;
    std::array<uint32_t, 256> tails_{};  ///< Hints, by token: the last link of a chain to extend.
};

}  // namespace spillway::text
