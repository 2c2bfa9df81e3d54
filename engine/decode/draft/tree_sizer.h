#pragma once

#include "decode/draft/draft_tree.h"
#include "decode/draft/pass_times.h"

namespace spillway {

/// Decides how much of a tree is worth a pass. Its currency is tokens: a node is worth its chance,
/// and time costs the tokens that it would bring at the present speed.
class TreeSizer {
public:
    /// With `fixed_nodes` above 0, time costs nothing and every pass takes up to that many.
    explicit TreeSizer(int fixed_nodes) : fixed_nodes_(fixed_nodes) {}

    struct Choice {
        std::vector<int> nodes;  ///< Likeliest first; always the root.
        double worth = 0;        ///< The tokens expected, less the cost of the pass.
    };

    [[nodiscard]] bool is_fixed() const { return fixed_nodes_ > 0; }
    /// False while there is no time of a plain pass to compare with.
    [[nodiscard]] bool can_choose() const { return is_fixed() || times_.estimate(1); }
    [[nodiscard]] Choice choose(DraftTree& tree, int max_nodes) const;
    [[nodiscard]] double cost(Seconds time) const;

    /// A step that drafted, checked `nodes` in one pass, and yielded `tokens`.
    void record(int nodes, Seconds draft_time, Seconds pass_time, int tokens);

private:
    int fixed_nodes_;
    PassTimes times_;
    // Fading sums over the latest steps.
    double tokens_ = 0;
    Seconds time_{};
};

}  // namespace spillway
