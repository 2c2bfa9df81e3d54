#include "runtime/lane_supply.h"

#include <fmt/format.h>

#include <algorithm>

#include "decode/draft/block_drafter.h"
#include "decode/draft/lookup_drafter.h"

namespace spillway {

Lanes::Options LaneSupply::lane_options(const ModelFiles& files) const {
    constexpr int tree_tokens_without_a_draft = 128;
    Lanes::Options lanes{
        planner_.context_tokens(),
        std::max(planner_.costs().footprint().most_nodes, tree_tokens_without_a_draft)};
    // With that shortcut, a cache would depend on where the layers were.
    if (options_.shortcuts.requant_q4k) return lanes;
    lanes.identity = identity_of(model_.runner.spec(), files);
    if (draft_ == nullptr) return lanes;
    lanes.draft_identity = identity_of(draft_->spec(), draft_->files());
    if (!draft_->is_head()) return lanes;
    // Such a head's weights make the states that are kept with the model's cache.
    if (!model_.runner.spec().tapped_layers.empty())
        lanes.identity += "is tapped by\n" + draft_->files().identity();
    lanes.draft_identity += "is the head of\n" + lanes.identity;
    return lanes;
}

std::string LaneSupply::identity_of(const ModelSpec& spec, const ModelFiles& files) const {
    // Raise it with any change of what a cache's bytes mean, or of how pages are laid out.
    constexpr int page_format = 1;
    const bool rotates_long = std::ranges::any_of(spec.ropes, [this](const RopeSpec& rope) {
        return rope.long_divisors && planner_.context_tokens() > rope.short_tokens;
    });
    return fmt::format("Spillway {}, pages {}, GPU {}, KV {}, long {}, states {}\n{}",
                       SPILLWAY_VERSION, page_format, model_.runner.device().traits().is_gpu,
                       static_cast<int>(options_.kv_type), rotates_long, spec.kept_state_width > 0,
                       files.identity());
}

Lane LaneSupply::make_lane(int capacity) {
    const auto context_of = [&](LoadedModel& model) {
        return std::make_unique<Context>(model.runner, model.weights, capacity, options_.kv_type);
    };
    Lane lane{context_of(model_), draft_ != nullptr ? context_of(draft_->loaded()) : nullptr};
    if (draft_ != nullptr && draft_->is_head()) lane.draft->follow(lane.target->sequence());
    if (lane.target->sequence().takes_guesses()) add_drafters(lane);
    for (const auto& drafter : lane.drafters)
        drafter->set_costs(planner_.costs(), model_.weights.placement());
    return lane;
}

/// Lookup comes first, so that a model can carry on from its guesses.
void LaneSupply::add_drafters(Lane& lane) {
    const DraftChoice choice = options_.speculation.draft;
    if (choice == DraftChoice::Auto || choice == DraftChoice::Lookup)
        lane.drafters.push_back(std::make_unique<LookupDrafter>());
    const std::filesystem::path& named = options_.speculation.draft_model;
    if (lane.draft && draft_->spec().guesses_blocks()) {
        lane.drafters.push_back(
            std::make_unique<BlockDrafter>(*lane.draft, named.filename().string()));
    } else if (lane.draft) {
        const std::string name =
            named.empty() ? "the model's own draft head" : named.filename().string();
        lane.drafters.push_back(std::make_unique<ModelDrafter>(
            *lane.draft, lane.target->vocabulary_size(), name, experience_));
    } else if ((choice == DraftChoice::Auto || choice == DraftChoice::Self) &&
               model_.weights.layout().experts.empty() && lane.target->sequence().takes_trees()) {
        lane.drafters.push_back(
            std::make_unique<ModelDrafter>(*lane.target, model_.weights, experience_));
    }
}

bool LaneSupply::make_room(std::span<const int> capacities, const std::stop_token& stop) {
    const bool has_room = placer_.make_room(capacities, stop);
    if (has_room) on_change_();
    return has_room;
}

void LaneSupply::settle(std::span<const int> capacities) {
    placer_.settle(capacities);
    on_change_();
}

}  // namespace spillway
