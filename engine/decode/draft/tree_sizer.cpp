#include "decode/draft/tree_sizer.h"

#include <algorithm>
#include <cmath>

namespace spillway {

TreeSizer::Choice TreeSizer::choose(DraftTree& tree, int max_nodes) const {
    Choice choice{tree.best(std::min(max_nodes, is_fixed() ? fixed_nodes_ : pass_sizes.back()))};
    std::vector<double> expected{0};  // By the number of nodes.
    for (const int node : choice.nodes) expected.push_back(expected.back() + tree[node].chance);
    if (is_fixed()) {
        choice.worth = expected.back();
        return choice;
    }

    int best_size = 1;
    choice.worth = -HUGE_VAL;
    Seconds time{};
    for (const int size : pass_sizes) {
        const std::optional<Seconds> estimate = times_.estimate(size);
        if (size > std::ssize(choice.nodes) || !estimate) break;
        time = std::max(time, *estimate);
        if (const double worth = expected[size] - cost(time); worth > choice.worth) {
            choice.worth = worth;
            best_size = size;
        }
    }
    choice.nodes.resize(best_size);
    return choice;
}

double TreeSizer::cost(Seconds time) const {
    const std::optional<Seconds> plain = times_.estimate(1);
    if (is_fixed() || !plain) return 0;
    return std::max(time / *plain, tokens_ * time / time_);
}

void TreeSizer::record(int nodes, Seconds draft_time, Seconds pass_time, int tokens) {
    constexpr double kept = 0.9;
    times_.record(nodes, pass_time);
    tokens_ = kept * tokens_ + tokens;
    time_ = kept * time_ + draft_time + pass_time;
}

}  // namespace spillway
