#include "stream/expert_runner.h"

#include <algorithm>

namespace spillway {
namespace {

/// A longer batch is a prompt. It needs nearly every expert once, and would only flush the cache.
constexpr int max_caching_tokens = 16;

}  // namespace

ExpertRunner::ExpertRunner(Device& device, ExpertStore& store, const WeightLayout& layout,
                           Traffic& traffic)
    : device_(device),
      store_(store),
      traffic_(traffic),
      experts_(static_cast<int>(layout.experts.front().groups().size())),
      half_ring_slots_(ExpertStore::half_ring_slots(layout.experts)),
      tables_(device.allocate(sizeof(void*) * layout.experts.size() * experts_)),
      wave_tables_(
          device.allocate_mailbox(sizeof(void*) * (experts_ / half_ring_slots_ + 1) * experts_)),
      filled_(device.make_fence()),
      half_drained_{device.make_fence(), device.make_fence()} {
    for (const WeightBlock& layer : layout.experts) {
        const auto matrix = [&](size_t index) {
            const WeightGroup::Member& member = layer.groups().front().members()[index];
            return ExpertMatrix{member.matrix, member.offset};
        };
        shapes_.push_back({matrix(0), matrix(1), matrix(2)});
        if (layout.gate_limit > 0)
            shapes_.back().shaping = {layout.gate_limit, matrix(3).offset, matrix(4).offset};
        expert_bytes_.push_back(layer.offset(1));
    }
}

void ExpertRunner::refresh() {
    all_resident_ = false;
    traffic_.set_cached_shares(store_.cached_shares());
    if (!store_.all_cached()) return;
    Table all;
    for (int layer = 0; layer < std::ssize(shapes_); ++layer) {
        for (int expert = 0; expert < experts_; ++expert)
            all.push_back(store_.cache().use({layer, expert}));
    }
    device_.compute().copy(tables_.data(), static_cast<const void*>(all.data()), tables_.bytes());
    device_.compute().finish();
    all_resident_ = true;
}

void ExpertRunner::run(int layer, const ExpertWork& work, Assistant* assistant,
                       const std::stop_token& stop) {
    if (all_resident_) {
        return device_.apply_experts(work, shapes_[layer],
                                     tables_.as<const uint8_t*>() + ptrdiff_t{layer} * experts_);
    }
    const AssistRates* rates =
        assistant != nullptr && assistant->rates ? &*assistant->rates : nullptr;
    const bool assisted = rates != nullptr && work.in.tokens <= CpuAssist::max_tokens &&
                          store_.in_ram({layer, 0}) != nullptr;
    if (assisted) assistant->assist.request(work.in);
    const std::span<int32_t> choices = read_choices(work);

    store_.cache().begin_step();
    Table cached(experts_);
    std::vector<bool> seen(experts_);
    std::vector<int> missing;  // Those that the router liked best come first, and so get cached.
    for (const int expert : choices) {
        if (seen[expert]) continue;
        seen[expert] = true;
        cached[expert] = store_.cache().use({layer, expert});
        if (cached[expert] == nullptr) missing.push_back(expert);
        if (work.in.tokens <= max_caching_tokens)
            ++(cached[expert] == nullptr ? traffic_.expert_misses : traffic_.expert_hits);
    }

    const auto count = static_cast<int>(missing.size());
    int for_cpu = assisted ? experts_for_cpu(count, expert_bytes_[layer], *rates) : 0;
    if (for_cpu > 0 && for_cpu == count) {
        // However slow the link, the cache must follow the conversation: it may take a fifth of the
        // time.
        upload_credit_ += count * rates->upload / rates->cpu / 4;
        if (upload_credit_ >= 1) {
            upload_credit_ = 0;
            --for_cpu;
        }
    }
    run_on_device(layer, work, std::move(cached), std::span(missing).first(count - for_cpu), stop);
    if (for_cpu > 0) {
        Table in_ram(experts_);
        for (const int expert : std::span(missing).last(for_cpu))
            in_ram[expert] = store_.in_ram({layer, expert});
        assistant->assist.apply_experts(work, shapes_[layer], choices, in_ram.data());
        traffic_.assisted_bytes += for_cpu * expert_bytes_[layer];
    }
    if (layer + 1 == std::ssize(shapes_)) traffic_.set_cached_shares(store_.cached_shares());
}

std::span<int32_t> ExpertRunner::read_choices(const ExpertWork& work) {
    const auto count = static_cast<size_t>(work.results.tokens);
    if (choices_.bytes() < count * sizeof(int32_t))
        choices_ = device_.allocate_mailbox(round_up(count * sizeof(int32_t), 1 << 16));
    device_.compute().copy(choices_.data(), work.routing.choices, count * sizeof(int32_t));
    device_.compute().finish();
    return {choices_.as<int32_t>(), count};
}

/// Experts that find no slot in the cache pass through the ring, in waves: one half of it fills
/// while the other is computed.
void ExpertRunner::run_on_device(int layer, const ExpertWork& work, Table table,
                                 std::span<const int> missing, const std::stop_token& stop) {
    std::vector<ExpertStore::Fetch> fetches;
    std::vector<int> passing;
    for (const int expert : missing) {
        uint8_t* slot = store_.cache().admit({layer, expert}, work.in.tokens <= max_caching_tokens);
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
    if (fetches.empty()) return apply_wave(layer, work, table, 0);

    size_t wave = 0;
    store_.fetch(fetches, stop, [&](size_t i) {
        table[fetches[i].id.expert] = fetches[i].to;
        if (i + 1 < fetches.size() && i + 1 < admitted + (wave + 1) * half_ring_slots_) return;
        device_.transfer().record(*filled_);
        device_.compute().wait_for(*filled_);
        apply_wave(layer, work, table, wave);
        if (i + 1 == fetches.size()) return;
        device_.compute().record(*half_drained_[wave++ % 2]);
        device_.transfer().wait_for(*half_drained_[wave % 2]);
        std::ranges::fill(table, nullptr);
    });
}

void ExpertRunner::apply_wave(int layer, const ExpertWork& work, const Table& table, size_t wave) {
    auto* posted = wave_tables_.as<const uint8_t*>() + wave * experts_;
    std::ranges::copy(table, posted);
    device_.relay(tables_.data(), static_cast<const void*>(posted), sizeof(void*) * experts_);
    device_.apply_experts(work, shapes_[layer], tables_.as<const uint8_t*>());
}

}  // namespace spillway
