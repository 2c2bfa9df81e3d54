#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "spillway/types.h"

namespace spillway {

/// How often one kind of guess has come true, against how often it claimed that it would.
class TrackRecord {
public:
    /// By default it starts as if a few guesses had kept their word.
    TrackRecord() = default;
    TrackRecord(float claims, float hits) : claims_(claims), hits_(hits) {}

    [[nodiscard]] float adjust(float claim) const;
    void learn(float claim, bool came_true);

private:
    float claims_ = 3;
    float hits_ = 3;
};

/// Guesses at how a text goes on. Node 0 is the text's last token, and a parent comes before its
/// children.
class DraftTree {
public:
    struct Guess {
        Token token = 0;
        int parent = -1;
        int depth = 0;
        float step = 1;    ///< The chance that it follows its parent.
        float chance = 1;  ///< That its whole path comes true.
    };

    /// Without `may_branch`, only the likeliest child of each node is ever among the best.
    DraftTree(Token root, int max_depth, bool may_branch = true)
        : nodes_{{root}}, max_depth_(max_depth), may_branch_(may_branch) {}

    [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
    const Guess& operator[](int node) const { return nodes_[node]; }
    [[nodiscard]] bool may_grow(int node) const { return nodes_[node].depth < max_depth_; }
    [[nodiscard]] std::optional<int> child(int parent, Token token) const;

    /// Adds a child, or backs one that is there, and returns it. `record` outlives the tree.
    int offer(int parent, Token token, float claim, TrackRecord& record);
    /// The likeliest nodes, likeliest first. They include the ancestors of each.
    std::vector<int> best(int count);
    /// Tells each record how its guesses did, given the tokens that really followed the root.
    void learn(std::span<const Token> truth);

private:
    struct Offer {
        int node = 0;
        float claim = 0;
        TrackRecord* record = nullptr;
    };

    [[nodiscard]] std::vector<int> likeliest_chain(int count) const;
    static uint64_t key(int parent, Token token) {
        return static_cast<uint64_t>(parent) << 32 | static_cast<uint32_t>(token);
    }

    std::vector<Guess> nodes_;
    std::unordered_map<uint64_t, int> children_;
    std::vector<Offer> offers_;
    int max_depth_;
    bool may_branch_;
};

}  // namespace spillway
