#include "decode/draft/model_drafter.h"

#include <algorithm>
#include <cmath>

#include "device/stopwatch.h"

namespace spillway {
namespace {

/// A GPU takes about as long for so many tokens as for one.
constexpr int free_leaves = 16;

}  // namespace

ModelDrafter::ModelDrafter(Context& draft, int vocabulary_size, std::string name,
                           DraftExperience& experience)
    : context_(draft),
      vocabulary_size_(vocabulary_size),
      name_(std::move(name)),
      experience_(experience) {}

ModelDrafter::ModelDrafter(Context& target, const WeightStore& weights, DraftExperience& experience)
    : context_(target),
      vocabulary_size_(target.vocabulary_size()),
      name_("the resident layers"),
      shared_weights_(&weights),
      experience_(experience) {}

void ModelDrafter::set_costs(const CostModel& costs, const Placement& placement) {
    times_.emplace(std::bind_front(&CostModel::draft_pass, costs, placement));
}

void ModelDrafter::grow(DraftTree& tree, const DraftJob& job) {
    if (shared_weights_ == nullptr) return run_rounds(tree, job);

    std::vector<int> streamed = shared_weights_->streamed_layers();
    if (streamed.empty() || streamed.size() == context_.runner().spec().layers.size()) return;
    skipped_layers_ = std::move(streamed);
    const Context::Rollback rollback(context_);
    run_rounds(tree, job);
}

void ModelDrafter::run_rounds(DraftTree& tree, const DraftJob& job) {
    constexpr double kept = 0.97;
    // An EAGLE-3 head has nothing to read of one token.
    const bool has_text = job.text.size() > 1 || !context_.known(job.text).empty();
    if (!has_text || !tree.may_grow(0) ||
        !patience_.allows(job.sizer.cost(times_.value().estimate(1)), experience_.gain()))
        return;
    const Stopwatch watch;
    const int rounds = job.sizer.is_fixed() ? 16 : 64;
    const int aim = job.sizer.aim(job.max_nodes);
    TreeSizer::Choice choice = job.sizer.choose(tree, job.max_nodes, aim);
    std::vector leaves{0};
    floor_ = 0;
    for (int round = 0; round < rounds && !leaves.empty(); ++round) {
        experience_.expanded *= kept;
        for (const int leaf : leaves) experience_.expanded += tree[leaf].chance - floor_;
        round == 0 ? read_text(tree, job) : expand(tree, job, leaves);
        const double before = choice.worth;
        choice = job.sizer.choose(tree, job.max_nodes, aim);
        experience_.added = kept * experience_.added + (choice.worth - before);

        const bool is_full = choice.size > 1 && std::ssize(choice.nodes) == choice.size;
        floor_ = is_full ? tree[choice.nodes.back()].chance : 0;
        leaves = leaves_to_expand(tree, choice, job.sizer,
                                  job.sizer.times().slack(choice.size) - watch.elapsed());
    }
}

std::vector<int> ModelDrafter::leaves_to_expand(const DraftTree& tree,
                                                const TreeSizer::Choice& choice,
                                                const TreeSizer& sizer, Seconds slack) {
    slots_.resize(tree.size(), -1);
    const int widest =
        sizer.is_fixed() ? std::max(free_leaves, choice.size / 16) : WorkspaceLayout::logit_rows;
    const int room = std::min(
        {widest, context_.sequence().tree_room(), max_tree_slots - (context_.size() - slots_[0])});
    std::vector<int> leaves;
    for (const int node : choice.nodes) {
        if (std::ssize(leaves) < room && slots_[node] < 0 && tree.may_grow(node))
            leaves.push_back(node);
    }
    if (sizer.is_fixed()) return leaves;

    int best_count = 0;
    double best_gain = 0;
    double gain = 0;
    for (int count = 1; count <= std::ssize(leaves); ++count) {
        // A leaf's children push other nodes out of a full tree.
        gain += experience_.gain() * (tree[leaves[count - 1]].chance - floor_);
        if (!std::ranges::binary_search(pass_sizes, count)) continue;
        const Seconds time = times_.value().estimate(count);
        if (const double net = gain - sizer.cost(time); net > best_gain) {
            best_gain = net;
            best_count = count;
        } else if (best_gain == 0 && count <= free_leaves && time < slack && gain > 0) {
            best_count = count;
        }
    }
    leaves.resize(best_count);
    return leaves;
}

void ModelDrafter::read_text(DraftTree& tree, const DraftJob& job) {
    text_.assign(job.text.begin(), job.text.end());
    const std::vector<Token> known = context_.known(job.text);
    context_.retain(std::span(known).first(known.size() - 1));

    const Stopwatch watch;
    const int unread = static_cast<int>(known.size()) - context_.size();
    const int row = context_.read_rest(known, {Phase::Draft, {job.stop}, skipped_layers_});
    slots_ = {context_.size() - 1};
    offer_children(tree, job, 0, row);
    if (unread <= 2) times_.value().record(1, watch.elapsed());
}

void ModelDrafter::expand(DraftTree& tree, const DraftJob& job, std::span<const int> leaves) {
    const Stopwatch watch;
    std::vector<Node> nodes;
    for (int slot = context_.size(); const int leaf : leaves) {
        nodes.push_back({context_.known(tree[leaf].token), slots_[tree[leaf].parent]});
        slots_[leaf] = slot++;
    }
    context_.evaluate(nodes, {Phase::Draft, {job.stop}, skipped_layers_});
    for (int row = 0; const int leaf : leaves) offer_children(tree, job, leaf, row++);
    times_.value().record(static_cast<int>(leaves.size()), watch.elapsed());
}

void ModelDrafter::offer_children(DraftTree& tree, const DraftJob& job, int node, int row) {
    text_.resize(job.text.size() + tree[node].depth);
    for (int at = node; at > 0; at = tree[at].parent)
        text_[job.text.size() + tree[at].depth - 1] = tree[at].token;

    const std::span<const Candidate> best =
        context_.runner().candidates(row, WorkspaceLayout::logit_rows, max_candidates);
    // A sound model may overflow with layers left out.
    if (shared_weights_ != nullptr && !std::isfinite(best.front().logit)) return;
    for (size_t rank = 0; const auto [token, chance] : prospects_of(best, job.sampler, text_)) {
        TrackRecord& record = experience_.records[rank++];
        if (token < vocabulary_size_ &&
            tree[node].chance * record.adjust(chance) > std::max(negligible_chance, floor_ / 4))
            tree.offer(node, token, chance, record);
    }
}

}  // namespace spillway
