#pragma once

#include "decode/context.h"
#include "decode/draft/drafter.h"
#include "decode/draft/guessing.h"
#include "weights/weight_store.h"

namespace spillway {

/// How well a model has guessed. The drafters of all lanes learn it together.
struct DraftExperience {
    /// A model with layers missing is mostly wrong, and sure of itself.
    static DraftExperience of_resident_layers() { return {RankRecords({1, 0.25F})}; }

    RankRecords records = RankRecords();
    // Fading sums of the chances expanded, and of the worth that this added.
    double expanded = 2;
    double added = 1;

    [[nodiscard]] double gain() const { return added / expanded; }
};

/// Grows a tree with a model, in rounds: each is one pass over the likeliest leaves. It stops when
/// another round would cost more than it is likely to add.
class ModelDrafter final : public Drafter {
public:
    /// With the context of a draft model or head. It guesses no token from `vocabulary_size` on.
    ModelDrafter(Context& draft, int vocabulary_size, std::string name,
                 DraftExperience& experience);
    /// With the target's context, and only those of its layers that are resident at the time.
    ModelDrafter(Context& target, const WeightStore& weights, DraftExperience& experience);

    [[nodiscard]] std::string name() const override { return name_; }
    void set_costs(const CostModel& costs, const Placement& placement) override;
    void grow(DraftTree& tree, const DraftJob& job) override;

private:
    void run_rounds(DraftTree& tree, const DraftJob& job);
    /// Of the chosen nodes not yet expanded, as many as pay for their round. `slack` is the time
    /// that is still free.
    std::vector<int> leaves_to_expand(const DraftTree& tree, const TreeSizer::Choice& choice,
                                      const TreeSizer& sizer, Seconds slack);
    void read_text(DraftTree& tree, const DraftJob& job);
    void expand(DraftTree& tree, const DraftJob& job, std::span<const int> leaves);
    /// From a row of the last pass.
    void offer_children(DraftTree& tree, const DraftJob& job, int node, int row);

    Context& context_;
    int vocabulary_size_;
    std::string name_;
    const WeightStore* shared_weights_ = nullptr;

    // Of the tree that is growing:
    std::vector<int> skipped_layers_;
    std::vector<Token> text_;  ///< Up to the node at hand.
    float floor_ = 0;          ///< The chance that a node must pass to be chosen.
    std::vector<int> slots_;   ///< For each node; -1 until it is expanded.

    DraftExperience& experience_;
    std::optional<PassTimes> times_;
    Patience patience_;
};

}  // namespace spillway
