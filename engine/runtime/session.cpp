#include "runtime/session.h"

#include <algorithm>

#include "log/log.h"
#include "spillway/error.h"
#include "stream/rates.h"

namespace spillway {

Session::Session(const LoadOptions& options, OpenDevice device, DiskOptions disk)
    : options_(options),
      model_(options.model),
      tokenizer_(model_.gguf.metadata()),
      format_(model_.gguf.metadata(), tokenizer_, options.chat_template),
      files_(model_.gguf.shards(), std::move(disk)),
      device_(std::move(device)),
      accountant_(std::make_shared<Accountant>(device_.device, model_.spec, options)) {}

std::vector<std::string> Session::warnings() const {
    std::vector<std::string> all = tokenizer_.warnings();
    all.insert(all.end(), format_.warnings().begin(), format_.warnings().end());
    if (accountant_->context_tokens() > model_.spec.trained_context_tokens) {
        all.push_back(fmt::format(
            "The model was trained on up to {} tokens; beyond that its replies will suffer.",
            model_.spec.trained_context_tokens));
    }
    return all;
}

Plan Session::feasible_plan(std::optional<int> resident_layers) {
    accountant_->survey();
    Plan plan = accountant_->plan(resident_layers);
    if (!plan.refusal.empty()) throw Error(plan.refusal);
    return plan;
}

void Session::load(const Control& control) {
    const Plan plan = feasible_plan(options_.resident_layers);
    log::info("Loading {} on {}: {} of {} layers resident, {} MiB left on disk",
              model_.info.path.string(), device_.info.name, plan.resident_layers,
              plan.layers.size(), plan.disk_bytes >> 20);
    Device& device = *device_.device;
    if (device_.info.has_vram) {
        // Small enough for any plan that fits: it has at least this much for weights and staging.
        const uint64_t bytes =
            std::min({uint64_t{64} << 20, plan.vram.weights_bytes, plan.ram.ring_bytes});
        accountant_->set_rate(&Rates::upload, measure_upload_rate(device, bytes));
    }
    weights_ = std::make_unique<WeightStore>(device, files_, weight_layout(model_.spec),
                                             accountant_->traffic());
    context_ = std::make_unique<Context>(device, model_.spec, files_, *weights_,
                                         plan.context_tokens, options_.kv_type);
    weights_->place(plan.layers, control);
    measure_compute_rate();
}

/// A first estimate, which replies then correct. The output matrix is always resident, but is too
/// large to show what each operation costs to start; so whole passes are timed where they are
/// short.
void Session::measure_compute_rate() {
    const WeightMatrix output = weights_->output();
    const auto pass_bytes = static_cast<double>(weights_->total_bytes());
    Seconds pass_time = best_time(2, [&] { context_->exercise_output(); }) * pass_bytes /
                        (static_cast<double>(output.row_bytes) * output.rows);
    if (weights_->all_resident() && pass_time < Seconds(0.1)) {
        pass_time = best_time(2, [&] {
            context_->extend(std::array{Token{0}});
            context_->logits(0);
            context_->truncate(0);
        });
    }
    accountant_->set_rate(&Rates::compute, pass_bytes / pass_time.count());
}

void Session::place(std::optional<int> resident_layers, const Control& control) {
    const Plan plan = feasible_plan(resident_layers);
    if (plan.layers == weights_->tiers()) return;
    files_.require_unchanged();
    weights_->place(plan.layers, control);
    log::info("{} of {} layers are now resident", plan.resident_layers, plan.layers.size());
}

Plan Session::placement() const {
    return accountant_->describe(weights_->tiers());
}

ReplyStats Session::generate(const Request& request, const GenerationHooks& hooks) {
    files_.require_unchanged();
    const int placement_version = weights_->placement_version();
    ReplyStats stats = spillway::generate(*context_, tokenizer_, format_, request, hooks);

    constexpr size_t enough_tokens = 8;
    if (stats.tokens.size() >= enough_tokens &&
        placement_version == weights_->placement_version() &&
        placement().bottleneck == Bottleneck::Compute) {
        accountant_->set_rate(&Rates::compute,
                              stats.tokens_per_s * static_cast<double>(weights_->total_bytes()));
    }
    return stats;
}

}  // namespace spillway
