#pragma once

#include "decode/draft/model_drafter.h"
#include "decode/lanes.h"
#include "runtime/draft_model.h"
#include "runtime/placer.h"

namespace spillway {

/// Makes a model's lanes, each with the drafters that the options ask for.
class LaneSupply final : public LaneMemory {
public:
    /// All outlive it. `draft` may be null, or else is loaded.
    LaneSupply(const LoadOptions& options, LoadedModel& model, DraftModel* draft,
               const LivePlanner& planner, Placer& placer)
        : options_(options),
          model_(model),
          draft_(draft),
          planner_(planner),
          placer_(placer),
          experience_(draft != nullptr ? DraftExperience()
                                       : DraftExperience::of_resident_layers()) {}

    /// `files` are the model's.
    [[nodiscard]] Lanes::Options lane_options(const ModelFiles& files) const;
    /// It follows each change of the lanes' memory, with or without a move.
    void on_change(std::function<void()> listener) { on_change_ = std::move(listener); }

    Lane make_lane(int capacity) override;
    bool make_room(std::span<const int> capacities, const std::stop_token& stop) override;
    void settle(std::span<const int> capacities) override;

private:
    void add_drafters(Lane& lane);
    [[nodiscard]] std::string identity_of(const ModelSpec& spec, const ModelFiles& files) const;

    const LoadOptions& options_;
    LoadedModel& model_;
    DraftModel* draft_;
    const LivePlanner& planner_;
    Placer& placer_;
    DraftExperience experience_;
    std::function<void()> on_change_ = [] {};
};

}  // namespace spillway
