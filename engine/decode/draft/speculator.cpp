#include "decode/draft/speculator.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "device/stopwatch.h"
#include "log/log.h"

namespace spillway {
namespace {

/// The chosen nodes depth first, likeliest child first: a likely path then has neighbouring rows,
/// whose logits are computed together.
std::vector<int> depth_first(const DraftTree& tree, std::span<const int> chosen) {
    std::unordered_map<int, std::vector<int>> children;
    for (const int node : chosen.subspan(1)) children[tree[node].parent].push_back(node);
    std::vector<int> order;
    for (std::vector<int> waiting{0}; !waiting.empty();) {
        order.push_back(waiting.back());
        waiting.pop_back();
        const std::vector<int>& next = children[order.back()];
        waiting.insert(waiting.end(), next.rbegin(), next.rend());
    }
    return order;
}

}  // namespace

int Speculator::step(std::span<Share> shares, std::span<const Segment> prompts,
                     const PassOptions& options) {
    constexpr int max_depth = 64;
    const std::stop_token& stop = options.control.stop;
    for (const Share& share : shares) {
        const std::span<const Token> before_root = share.text.first(share.text.size() - 1);
        share.lane.target->retain(before_root);
        share.lane.target->read_rest(before_root, {Phase::Prefill, {stop}, options.skipped_layers});
    }

    const int count = std::max(static_cast<int>(shares.size()), 1);
    int room = runner_.batch_tokens();
    for (const Segment& prompt : prompts) room -= static_cast<int>(prompt.nodes.size());
    TreeSizer& sizer = sizer_for(count);
    const Stopwatch watch;
    std::deque<DraftTree> trees;
    std::vector<TreeSizer::Entry> entries;
    for (const Share& share : shares) {
        const Sequence& sequence = share.lane.target->sequence();
        const int own_room = std::min(sequence.tree_room(), room / count);
        DraftTree& tree = trees.emplace_back(
            share.text.back(), std::min({max_depth, share.max_tokens - 1, own_room - 1}),
            sequence.takes_trees());
        for (const auto& drafter : share.lane.drafters)
            drafter->grow(tree, {share.text, share.sampler, sizer, own_room, stop});
        entries.push_back({tree, own_room});
    }
    const std::vector<std::vector<int>> chosen = sizer.settle(entries, watch.elapsed() / count);
    const Seconds draft_time = watch.elapsed();

    int nodes = 0;
    std::deque<Rows> rows;
    std::vector<Segment> segments;
    for (size_t i = 0; i < shares.size(); ++i) {
        Sequence& sequence = shares[i].lane.target->sequence();
        Rows& own = rows.emplace_back(lay_out(trees[i], chosen[i], sequence.size()));
        own.first = std::exchange(nodes, nodes + static_cast<int>(own.nodes.size()));
        segments.push_back(
            {sequence, own.nodes, {}, own.nodes.size() > 1 ? Phase::Verify : Phase::Decode});
    }
    for (const Segment& prompt : prompts) segments.push_back(prompt);
    const Phase phase = !prompts.empty() ? Phase::Prefill
                        : nodes > count  ? Phase::Verify
                                         : Phase::Decode;
    runner_.run({phase, segments, weights_, options.taps, options.skipped_layers, options.control});

    double tokens = 0;
    for (size_t i = 0; i < shares.size(); ++i) {
        // One product with the output matrix serves all the replies, if their rows are few.
        const int later = nodes - rows[i].first - static_cast<int>(rows[i].nodes.size());
        if (nodes <= 2 * count) rows[i].later = later;
        walk(trees[i], rows[i], shares[i]);
        trees[i].learn(shares[i].tokens);
        tokens += static_cast<double>(shares[i].tokens.size());
    }
    if (!prompts.empty()) return nodes;
    const Seconds pass_time = watch.elapsed() - draft_time;
    sizer.record(nodes / count, draft_time / count, pass_time / count, tokens / count);
    log::debug("Drafted for {:.1f} ms; {} nodes took {:.1f} ms and yielded {} tokens",
               1e3 * draft_time.count(), nodes, 1e3 * pass_time.count(), tokens);
    return nodes;
}

TreeSizer& Speculator::sizer_for(int replies) {
    if (const auto known = sizers_.find(replies); known != sizers_.end()) return known->second;
    const PassTimes times([predict = predict_, replies](int nodes) {
        PassCost cost = predict(nodes * replies);
        cost.time /= replies;
        cost.slack /= replies;
        return cost;
    });
    const int nodes = fixed_nodes_ > 0 ? std::max(fixed_nodes_ / replies, 1) : 0;
    return sizers_.try_emplace(replies, nodes, times, tree_yield_).first->second;
}

int Speculator::room_for_prompts(int replies) const {
    if (replies == 0) return runner_.batch_tokens();
    // Beyond the CPU's share, where a streamed pass takes as long as the link does.
    constexpr int least_tokens = 32;
    const Seconds allowed = std::max(1.5 * predict_(least_tokens).time, Seconds(0.1));
    int tokens = least_tokens;
    for (const int size : pass_sizes) {
        if (size > least_tokens && predict_(size + replies).time <= allowed) tokens = size;
    }
    return std::min(tokens, runner_.batch_tokens() / 2);
}

void Speculator::set_costs(const CostModel& costs, const Placement& placement) {
    predict_ = std::bind_front(&CostModel::pass, costs, placement);
    tree_yield_ = costs.tree_yield();
    sizers_.clear();
}

std::optional<TimedPass> Speculator::typical_pass() const {
    const auto alone = sizers_.find(1);
    if (alone == sizers_.end()) return std::nullopt;
    std::optional<TimedPass> timed = alone->second.times().typical();
    if (timed) timed->tree_yield = alone->second.tree_yield();
    return timed;
}

Speculator::Rows Speculator::lay_out(const DraftTree& tree, std::span<const int> chosen,
                                     int root_slot) {
    // The root follows the slot before its own.
    Rows rows{.root_slot = root_slot, .of_node = {{-1, -1}}};
    for (const int node : depth_first(tree, chosen)) {
        rows.of_node[node] = static_cast<int>(rows.nodes.size());
        rows.nodes.push_back({tree[node].token, root_slot + rows.of_node[tree[node].parent]});
    }
    return rows;
}

void Speculator::walk(const DraftTree& tree, const Rows& rows, Share& share) {
    const std::vector<Node>& nodes = rows.nodes;
    history_.assign(share.text.begin(), share.text.end());
    try {
        for (std::optional<int> node = 0; node && rows.of_node.contains(*node);) {
            const int row = rows.of_node.at(*node);
            int end = row + 1;
            while (end < std::ssize(nodes) && nodes[end].parent == rows.root_slot + end - 1) ++end;
            history_.push_back(draw(share.sampler, rows.first + row, end - row + rows.later));
            node = tree.child(*node, history_.back());
        }
    } catch (const Error&) {
        share.failure = std::current_exception();
    }
    share.tokens.assign(history_.begin() + std::ssize(share.text), history_.end());
}

Token Speculator::draw(Sampler& sampler, int row, int rows) {
    if (const std::optional<int> count = sampler.candidates_needed()) {
        const std::span<const Candidate> best = runner_.candidates(row, rows, *count);
        const Token token = sampler.draw({best.begin(), best.end()}, history_.size());
        if (sampler.may_follow(history_, token)) return token;
    }
    return sampler.sample(runner_.logits(row, rows), history_);
}

}  // namespace spillway
