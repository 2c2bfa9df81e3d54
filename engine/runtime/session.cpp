#include "runtime/session.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "device/host_platform.h"
#include "device/stopwatch.h"
#include "io/disk_choice.h"
#include "log/log.h"
#include "runtime/first_rates.h"
#include "spillway/error.h"

namespace spillway {
namespace {

constexpr int most_parallel = 64;

WeightLayout requantized(WeightLayout layout) {
    for (WeightBlock& layer : layout.layers) layer = layer.requantized();
    return layout;
}

/// Progress through `bytes` of a larger job, which start at `first` of its `total`.
Control part_of(const Control& whole, uint64_t first, uint64_t bytes, uint64_t total) {
    return {whole.stop, [=, &whole](uint64_t done, uint64_t /*total*/) {
                whole.advance(first + std::min(done, bytes), total);
            }};
}

}  // namespace

Session::Session(const LoadOptions& options, OpenDevice device,
                 const std::function<DiskOptions(DiskOptions)>& watch_disk)
    : options_(options),
      model_(options.model),
      tokenizer_(model_.gguf.metadata()),
      format_(model_.gguf.metadata(), tokenizer_, options.chat_template),
      sight_(options, model_, tokenizer_),
      files_(model_.gguf.shards(),
             watch_disk(choose_disk_options(options.io, *device.device, model_.gguf.shards(), {},
                                            model_.spec.experts > 0))),
      device_(std::move(device)) {
    LayerShortcuts::validate(options.shortcuts);
    if (options.parallel < 0 || options.parallel > most_parallel) {
        throw Error(fmt::format("From 1 to {} replies can run together.", most_parallel));
    }
    use_draft(choose_draft(options, model_, tokenizer_));
    if (!draft_ || !options.speculation.draft_model.empty()) return;

    // A head that nobody asked for must not cost the model its room.
    const Plan with_head = planner_->plan(options.resident_layers);
    const int layers = static_cast<int>(with_head.layers.size());
    const bool spills = !options.resident_layers && with_head.resident_layers < layers &&
                        with_head.resident_layers + with_head.layers_evicted_by_draft == layers;
    if (!with_head.refusal.empty() || spills)
        use_draft({nullptr, "The model's draft head is not used: there is no room for it."});
}

void Session::use_draft(ChosenDraft draft) {
    draft_ = std::move(draft.model);
    draft_warning_ = std::move(draft.warning);
    prepare_for_trees(model_.spec, draft_.get(), options_);
    planner_ = std::make_shared<LivePlanner>(device_.device, model_.spec,
                                             draft_ ? &draft_->spec() : nullptr, options_,
                                             files_.reads_to_device());
    placer_.emplace(planner_, options_.resident_layers);
}

std::vector<std::string> Session::warnings() const {
    std::vector<std::string> all = tokenizer_.warnings();
    all.insert(all.end(), format_.warnings().begin(), format_.warnings().end());
    if (planner_->context_tokens() > model_.spec.trained_context_tokens) {
        all.push_back(fmt::format(
            "The model was trained on up to {} tokens; beyond that its replies will suffer.",
            model_.spec.trained_context_tokens));
    }
    if (!cache_warning_.empty()) all.push_back(cache_warning_);
    if (!draft_warning_.empty()) all.push_back(draft_warning_);
    if (!platform_advice_.empty()) all.push_back(platform_advice_);
    if (!load_notice_.empty()) all.push_back(load_notice_);
    return all;
}

void Session::measure(const Plan& plan) {
    const WeightLayout layout = weight_layout(model_.spec);
    const bool assists = options_.cpu_assist && device_.info.is_gpu;
    measure_machine(*planner_, *device_.device,
                    options_.shortcuts.requant_q4k ? requantized(layout) : layout, plan,
                    assists ? std::optional(options_.threads) : std::nullopt);
    planner_->choose_ring();
}

void Session::load(const Control& control) {
    Placer& placer = placer_.value();
    measure(placer.plan_for_now(options_.resident_layers));
    control.throw_if_stopped();
    const Plan plan = placer.plan_for_now(options_.resident_layers);
    log::info(
        "Loading {} on {}: {} of {} layers resident, a ring of {}, {} MiB in RAM, {} MiB on disk",
        model_.info.path.string(), device_.info.name, plan.resident_layers, plan.layers.size(),
        plan.ring_layers, plan.ram.weights_bytes >> 20, plan.disk_bytes >> 20);
    if (device_.info.is_gpu && plan.resident_layers < std::ssize(plan.layers))
        platform_advice_ = streaming_advice();
    Device& device = *device_.device;
    const double probed =
        probe_disk_rate(device, files_, {0, 0, model_.gguf.shards().front().bytes}, plan);

    const uint64_t model_bytes = plan.vram.weights_bytes + plan.ram.weights_bytes;
    const uint64_t draft_bytes = draft_ ? weight_layout(draft_->spec()).total_bytes() : 0;
    const uint64_t all_bytes = draft_bytes + model_bytes;
    loaded_ = std::make_unique<LoadedModel>(device, model_.spec, files_, planner_->traffic(),
                                            plan.context_tokens, options_.shortcuts.requant_q4k);
    if (draft_)
        draft_->load(*loaded_, plan.context_tokens, part_of(control, 0, draft_bytes, all_bytes));
    open_kept_prompts();
    supply_ = std::make_unique<LaneSupply>(options_, *loaded_, draft_.get(), *planner_, placer);
    lanes_ = std::make_unique<Lanes>(*supply_, *kept_, supply_->lane_options(files_));
    speculator_ =
        std::make_unique<Speculator>(loaded_->runner, weights(), options_.speculation.nodes);
    scheduler_ = std::make_unique<Scheduler>(*lanes_, *speculator_, weights(), options_.shortcuts);

    if (planner_->costs().speeds().assist) weights().enable_assist(options_.threads);
    const auto on_move = [this] {
        context_is_stale_ = options_.shortcuts.requant_q4k;
        share_costs();
    };
    load_notice_ = placer.load(weights(), *kept_, plan,
                               part_of(control, draft_bytes, model_bytes, all_bytes), on_move);
    control.advance(all_bytes, all_bytes);
    measure_loaded(probed);
}

/// A folder that cannot be written costs only the cache.
void Session::open_kept_prompts() {
    std::filesystem::path folder = options_.prompt_cache;
    try {
        if (!folder.empty()) PageFolder(folder).create();
    } catch (const Error& error) {
        cache_warning_ = error.what();
        folder.clear();
    }
    kept_ = std::make_unique<PageStore>(folder, options_.prompt_cache_bytes);
}

void Session::measure_loaded(double probed_disk_rate) {
    // A load keeps the disk busy, as a pass with few layers there would not.
    const double disk_rate =
        probed_disk_rate > 0 ? probed_disk_rate : planner_->traffic().disk_rate();
    const double compute_rate = measure_compute_rate(*loaded_, context());
    const double draft_rate = draft_ ? measure_compute_rate(draft_->loaded(), *draft_context()) : 0;
    planner_->change_costs([&](CostModel& costs) {
        costs.speeds().disk = disk_rate;
        costs.speeds().compute = compute_rate;
        // That is then the output matrix's, and a mixture's time goes mostly to its kernels'
        // starts.
        if (costs.footprint().has_experts() && !loaded_->weights.all_resident())
            costs.assume_compute(compute_rate);
        costs.speeds().draft_compute = draft_rate;
    });
    share_costs();
}

void Session::share_costs() {
    const CostModel costs = planner_->costs();
    const Placement placement = weights().placement();
    weights().set_costs(costs);
    speculator_->set_costs(costs, placement);
    lanes_->for_each([&](Lane& lane) {
        for (const auto& drafter : lane.drafters) drafter->set_costs(costs, placement);
    });
}

std::vector<std::string> Session::drafter_names() {
    std::vector<std::string> names;
    for (const auto& drafter : lanes_->first().drafters) names.push_back(drafter->name());
    return names;
}

int Session::parallel() const {
    constexpr int usual = 8;
    // A shortcut shapes the whole pass.
    const Shortcuts& shortcuts = options_.shortcuts;
    if (shortcuts.skip_threshold || shortcuts.early_exit || shortcuts.requant_q4k) return 1;
    return std::clamp(loaded_->runner.batch_tokens() / 4, 1,
                      options_.parallel > 0 ? options_.parallel : usual);
}

void Session::submit(const Request& request, ReplyHooks hooks) {
    const int capacity =
        request.count_only ? std::numeric_limits<int>::max() : planner_->max_context_tokens();
    text::Prompt prompt =
        prompt_for(request, tokenizer_, format_, capacity, sight_.lay_out(request.messages));
    if (request.count_only)
        return hooks.on_end({.prompt_tokens = static_cast<int>(prompt.tokens.size())});

    if (std::exchange(context_is_stale_, false)) context().truncate(0);
    if (options_.shortcuts.skip_threshold) share_costs();
    hooks.on_end = [this, on_end = std::move(hooks.on_end), before = planner_->traffic().count(),
                    watch = Stopwatch(),
                    requantized = weights().requantized_layers()](ReplyStats stats) {
        stats.requantized_layers = std::max(requantized, weights().requantized_layers());
        constexpr size_t enough_tokens = 8;
        if (stats.tokens.size() >= enough_tokens && stats.skipped_layers == 0)
            learn(planner_->traffic().count() - before, watch.elapsed());
        on_end(std::move(stats));
    };
    const int common =
        context().sequence().has_state() ? system_tokens(request, format_, prompt) : 0;
    std::shared_ptr<Pictures> pictures = sight_.pictures_of(
        prompt, request.messages,
        {*device_.device, [this] { return spare_vram_bytes(); }, loaded_->runner.batch_tokens()},
        hooks.prompt.stop);
    scheduler_->add(
        std::make_unique<Reply>(tokenizer_, request, std::move(prompt), capacity, std::move(hooks)),
        capacity, common, std::move(pictures));
}

std::optional<uint64_t> Session::spare_vram_bytes() const {
    if (!options_.vram_budget_bytes) return std::nullopt;
    const uint64_t budget = *options_.vram_budget_bytes;
    return budget - std::min(budget, placement().vram.total_bytes());
}

ReplyStats Session::generate(const Request& request, const std::stop_token& stop,
                             const std::function<void()>& before_pass) {
    ReplyStats result;
    std::exception_ptr failure;
    submit(request, {.prompt = {stop},
                     .on_text = [](const auto&...) {},
                     .on_end = [&](ReplyStats stats) { result = std::move(stats); },
                     .on_failure = [&](std::exception_ptr any) { failure = std::move(any); }});
    while (scheduler_->size() > 0) {
        before_pass();
        scheduler_->step();
    }
    if (failure) std::rethrow_exception(failure);
    return result;
}

void Session::keep_prompts_for_later() {
    if (lanes_ && kept_->has_disk()) lanes_->keep_idle([] { return true; });
}

int Session::speculate(std::span<const Token> text, Sampler& sampler, int max_tokens) {
    Speculator::Share share{lanes_->first(), text, sampler, max_tokens};
    const int nodes = speculator_->step({&share, 1}, {}, {});
    if (share.failure) std::rethrow_exception(share.failure);
    return nodes;
}

void Session::learn(const TrafficCount& traffic, Seconds reply_time) {
    std::optional<TimedPass> timed = speculator_->typical_pass();
    if (!timed) return;
    timed->expert_hit_rate = traffic.expert_hit_rate();
    timed->disk_never_rested = std::chrono::nanoseconds(traffic.disk_busy_ns) > 0.95 * reply_time;
    planner_->change_costs([&](CostModel& costs) { costs.correct(weights().placement(), *timed); });
}

}  // namespace spillway
