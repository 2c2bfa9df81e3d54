#include "decode/draft/draft_tree.h"

#include <algorithm>
#include <numeric>

namespace spillway {

float TrackRecord::adjust(float claim) const {
    return std::min(0.99F, claim * hits_ / claims_);
}

void TrackRecord::learn(float claim, bool came_true) {
    constexpr float remembered_claims = 64;
    claims_ += claim;
    hits_ += came_true ? 1 : 0;
    if (claims_ > remembered_claims) {
        claims_ /= 2;
        hits_ = std::max(hits_ / 2, 0.5F);
    }
}

std::optional<int> DraftTree::child(int parent, Token token) const {
    const auto found = children_.find(key(parent, token));
    return found == children_.end() ? std::nullopt : std::optional(found->second);
}

int DraftTree::offer(int parent, Token token, float claim, TrackRecord& record) {
    const auto [entry, is_new] = children_.try_emplace(key(parent, token), size());
    if (is_new) nodes_.push_back({token, parent, nodes_[parent].depth + 1, 0});
    Guess& guess = nodes_[entry->second];
    guess.step = std::max(guess.step, record.adjust(claim));
    guess.chance = nodes_[parent].chance * guess.step;
    offers_.push_back({entry->second, claim, &record});
    return entry->second;
}

std::vector<int> DraftTree::best(int count) {
    // A later offer may have raised the chance of an ancestor.
    for (Guess& guess : std::span(nodes_).subspan(1))
        guess.chance = nodes_[guess.parent].chance * guess.step;
    if (!may_branch_) return likeliest_chain(count);
    std::vector<int> order(nodes_.size());
    std::iota(order.begin(), order.end(), 0);
    count = std::min(count, size());
    std::partial_sort(order.begin(), order.begin() + count, order.end(), [&](int a, int b) {
        return nodes_[a].chance > nodes_[b].chance ||
               (nodes_[a].chance == nodes_[b].chance && a < b);
    });
    order.resize(count);
    return order;
}

std::vector<int> DraftTree::likeliest_chain(int count) const {
    std::vector<int> favourites(nodes_.size());  // 0 for a leaf.
    for (int node = 1; node < size(); ++node) {
        int& favourite = favourites[nodes_[node].parent];
        if (favourite == 0 || nodes_[node].step > nodes_[favourite].step) favourite = node;
    }
    std::vector chain{0};
    while (std::ssize(chain) < count && favourites[chain.back()] != 0)
        chain.push_back(favourites[chain.back()]);
    return chain;
}

void DraftTree::learn(std::span<const Token> truth) {
    std::vector<std::optional<Token>> followed_by(nodes_.size());
    std::optional<int> node = 0;
    for (size_t i = 0; node && i < truth.size(); ++i) {
        followed_by[*node] = truth[i];
        node = child(*node, truth[i]);
    }
    for (const Offer& offer : offers_) {
        const Guess& guess = nodes_[offer.node];
        if (const std::optional<Token> token = followed_by[guess.parent])
            offer.record->learn(offer.claim, *token == guess.token);
    }
}

}  // namespace spillway
