#include "weights/experts/expert_runner.h"

#include <algorithm>

namespace spillway {

ExpertRunner::ExpertRunner(Device& device, ExpertStore& store, const WeightLayout& layout,
                           ExpertPredictor predictor, Traffic& traffic)
    : device_(device),
      store_(store),
      predictor_(std::move(predictor)),
      model_layers_(layout.expert_layers),
      traffic_(traffic),
      experts_(static_cast<int>(layout.experts.front().groups().size())),
      half_ring_slots_(ExpertStore::half_ring_slots(layout.experts)),
      shapes_(layout.expert_shapes()),
      card_(device, store, layout, predictor_),
      tables_(device.allocate(sizeof(void*) * layout.experts.size() * experts_)),
      wave_tables_(
          device.allocate_mapped(sizeof(void*) * (experts_ / half_ring_slots_ + 1) * experts_)),
      chosen_(device.make_fence()),
      guess_made_(device.make_fence()),
      filled_(device.make_fence()),
      half_drained_{device.make_fence(), device.make_fence()} {
    for (const WeightBlock& layer : layout.experts) expert_bytes_.push_back(layer.offset(1));
}

void ExpertRunner::refresh() {
    all_resident_ = wants_guess_ = can_lend_ = false;
    traffic_.set_cached_shares(store_.cached_shares());
    if (!store_.all_cached()) {
        can_lend_ = card_.can_lend();
        return;
    }
    Table all;
    for (int layer = 0; layer < std::ssize(shapes_); ++layer) {
        for (int expert = 0; expert < experts_; ++expert)
            all.push_back(store_.cache().use({layer, expert}));
    }
    device_.compute().copy(tables_.data(), static_cast<const void*>(all.data()), tables_.bytes());
    device_.compute().finish();
    all_resident_ = true;
}

void ExpertRunner::begin_pass(Phase phase, int tokens, const CostModel* costs, CpuAssist* assist) {
    if (!can_lend_ || costs == nullptr || !costs->footprint().is_gpu || phase == Phase::Prefill ||
        tokens > ExpertDirectory::max_tokens)
        return card_.take_back();
    guessed_.clear();
    card_.lend(tokens, *costs, assist);
}

void ExpertRunner::end_pass() {
    if (card_.is_lent()) card_.end_pass(traffic_);
}

void ExpertRunner::run(int layer, Activations residual, const ExpertWork& work,
                       const PassState& pass) {
    if (all_resident_) {
        return device_.apply_experts(work, shapes_[layer],
                                     tables_.as<const uint8_t*>() + ptrdiff_t{layer} * experts_);
    }
    if (card_.is_lent()) return card_.run(layer, residual, work, shapes_[layer]);
    const bool assisted = pass.assist != nullptr && work.in.tokens <= CpuAssist::max_tokens &&
                          store_.ram().has_slots();
    if (assisted) pass.assist->request(work.in);
    const std::span<int32_t> choices = request_choices(work);
    std::span<const int32_t> guess;
    if (wants_guess_ && layer + 1 < std::ssize(shapes_)) {
        // It is computed while the host sees to this layer's misses.
        guess = predictor_.predict(model_layers_[layer + 1], residual);
        device_.compute().record(*guess_made_);
    }
    chosen_->spin();

    if (pass.turn.is_first) {
        const int tokens = work.in.tokens + pass.turn.later_tokens;
        if (layer == 0) store_.cache().let_pass(pass.phase == Phase::Prefill ? tokens : 1);
        store_.begin_step();
    }
    const uint64_t earlier_misses = traffic_.expert_misses;
    Table cached(experts_);
    std::vector<int> missing = look_up(layer, choices, work.routing.used, pass, cached);
    wants_guess_ = traffic_.expert_misses > earlier_misses && pass.costs != nullptr &&
                   pass.costs->idle_link_bytes() >= expert_bytes_[layer];
    const auto unchosen = std::ranges::count(cached, nullptr) - std::ssize(missing);

    const auto count = static_cast<int>(missing.size());
    const auto readable = std::stable_partition(missing.begin(), missing.end(), [&](int expert) {
        return !store_.ram().has_arrived({layer, expert});
    });
    const int for_cpu =
        assisted ? cpu_share(layer, static_cast<int>(missing.end() - readable), *pass.costs) : 0;
    run_on_device(layer, work, std::move(cached), std::span(missing).first(count - for_cpu), pass);
    if (pass.turn.is_first) guessed_.clear();
    if (!guess.empty()) {
        guess_made_->spin();
        fetch_early(layer + 1, guess, pass.costs->idle_link_bytes(), Victims::Any, pass.stop);
    } else if (pass.phase == Phase::Prefill && 2 * unchosen <= experts_) {
        fetch_ahead(layer + 1, work.in.tokens, pass);
    }
    if (for_cpu > 0) {
        Table in_ram(experts_);
        for (const int expert : std::span(missing).last(for_cpu))
            in_ram[expert] = store_.ram().find({layer, expert});
        pass.assist->apply_experts(work, shapes_[layer], choices, in_ram.data());
        traffic_.assisted_bytes += for_cpu * expert_bytes_[layer];
    }
    if (layer + 1 == std::ssize(shapes_)) traffic_.set_cached_shares(store_.cached_shares());
}

std::vector<int> ExpertRunner::look_up(int layer, std::span<const int32_t> choices, int used,
                                       const PassState& pass, Table& cached) {
    const Phase phase = pass.phase;
    // A prompt's tokens follow one another, and a tree's stand for one.
    const auto tokens = static_cast<int>(choices.size()) / used;
    std::vector<double> uses(experts_);
    for (int token = 0; token < tokens; ++token) {
        const double worth = phase == Phase::Prefill
                                 ? ExpertCache::faded(pass.turn.later_tokens + tokens - 1 - token)
                                 : 1.0 / tokens;
        for (const int expert : choices.subspan(static_cast<size_t>(token) * used, used))
            uses[expert] += worth;
    }

    std::vector<bool> seen(experts_);
    std::vector<int> missing;
    for (const int expert : choices) {
        if (seen[expert]) continue;
        seen[expert] = true;
        cached[expert] = store_.cache().use({layer, expert}, uses[expert]);
        if (cached[expert] == nullptr) {
            missing.push_back(expert);
            store_.ram().use({layer, expert}, false);
        }
        if (phase == Phase::Prefill) continue;
        const bool was_guessed =
            std::ranges::count(guessed_, cached[expert], &ExpertStore::Fetch::to) > 0;
        ++(cached[expert] == nullptr || was_guessed ? traffic_.expert_misses
                                                    : traffic_.expert_hits);
    }
    return missing;
}

int ExpertRunner::cpu_share(int layer, int missing, const CostModel& costs) {
    const int share = costs.experts_for_cpu(missing, expert_bytes_[layer]);
    upload_credit_ += costs.upload_credit(missing, share);
    if (upload_credit_ < 1) return share;
    upload_credit_ = 0;
    return share - 1;
}

void ExpertRunner::fetch_ahead(int layer, int tokens, const PassState& pass) {
    // A victim that RAM has no copy of would have to come back from disk.
    if (!can_lend_ || pass.costs == nullptr || layer == std::ssize(shapes_)) return;
    const bool in_sweep = !pass.turn.is_first || pass.turn.later_tokens > 0;
    fetch_early(layer, store_.cache().missing_by_count(layer),
                pass.costs->link_bytes_beside_layer(tokens, in_sweep), Victims::Distant, pass.stop);
}

void ExpertRunner::fetch_early(int layer, std::span<const int32_t> experts, uint64_t most_bytes,
                               Victims victims, const std::stop_token& stop) {
    const size_t earlier = guessed_.size();
    for (const int expert : experts) {
        const ExpertId id{layer, expert};
        if ((guessed_.size() - earlier + 1) * expert_bytes_[layer] > most_bytes ||
            store_.ram().find(id) == nullptr)
            break;
        if (store_.cache().use(id) != nullptr) continue;
        uint8_t* slot = store_.admit(id, victims);
        if (slot == nullptr) break;
        guessed_.push_back({id, slot});
    }
    if (guessed_.size() == earlier) return;
    store_.fetch(std::span(guessed_).subspan(earlier), stop, [](size_t /*index*/) {});
    device_.transfer().record(*filled_);
}

std::span<int32_t> ExpertRunner::request_choices(const ExpertWork& work) {
    const size_t count = work.results.tokens;
    if (choices_.bytes() < count * sizeof(int32_t))
        choices_ = device_.allocate_mapped(round_up(count * sizeof(int32_t), 1 << 16));
    device_.copy_mapped(choices_.data(), work.routing.choices, count * sizeof(int32_t));
    device_.compute().record(*chosen_);
    return {choices_.as<int32_t>(), count};
}

/// Experts that find no slot in the cache pass through the ring, in waves: one half of it fills
/// while the other is computed.
void ExpertRunner::run_on_device(int layer, const ExpertWork& work, Table table,
                                 std::span<const int> missing, const PassState& pass) {
    std::vector<ExpertStore::Fetch> fetches;
    std::vector<int> passing;
    const Victims victims = pass.phase != Phase::Prefill ? Victims::Any
                            : pass.turn.later_tokens > 0 ? Victims::PassedFirst
                                                         : Victims::Passed;
    for (const int expert : missing) {
        uint8_t* slot = store_.admit({layer, expert}, victims);
        if (slot == nullptr) passing.push_back(expert);
        if (slot != nullptr) fetches.push_back({{layer, expert}, slot});
    }
    const size_t admitted = fetches.size();
    const size_t ring_slots = 2 * half_ring_slots_;
    for (size_t i = 0; const int expert : passing) {
        fetches.push_back(
            {{layer, expert},
             store_.ring().data() + i++ % ring_slots * (store_.ring().bytes() / ring_slots)});
    }
    const auto apply_table = [&] {
        device_.apply_experts(work, shapes_[layer], tables_.as<const uint8_t*>());
    };
    if (fetches.empty()) {
        post_table(table, 0);
        if (pass.turn.is_first && !guessed_.empty()) device_.compute().wait_for(*filled_);
        return apply_table();
    }

    size_t wave = 0;
    store_.fetch(fetches, pass.stop, [&](size_t i) {
        table[fetches[i].id.expert] = fetches[i].to;
        if (i + 1 < fetches.size() && i + 1 < admitted + (wave + 1) * half_ring_slots_) return;
        device_.transfer().record(*filled_);
        post_table(table, wave);
        device_.compute().wait_for(*filled_);
        apply_table();
        if (i + 1 == fetches.size()) return;
        device_.compute().record(*half_drained_[wave++ % 2]);
        device_.transfer().wait_for(*half_drained_[wave % 2]);
        std::ranges::fill(table, nullptr);
    });
}

void ExpertRunner::post_table(const Table& table, size_t wave) {
    auto* posted = wave_tables_.as<const uint8_t*>() + wave * experts_;
    std::ranges::copy(table, posted);
    device_.copy_mapped(tables_.data(), static_cast<const void*>(posted), sizeof(void*) * experts_);
}

}  // namespace spillway
