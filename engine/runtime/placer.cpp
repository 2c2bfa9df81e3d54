#include "runtime/placer.h"

#include <fmt/format.h>

#include <algorithm>

#include "device/stopwatch.h"
#include "log/log.h"

namespace spillway {

Plan Placer::feasible_plan(std::optional<int> resident_layers) {
    planner_->survey();
    Plan plan = planner_->plan(resident_layers);
    most_resident_seen_ = std::max(most_resident_seen_, plan.max_resident_layers);
    if (!plan.refusal.empty()) throw Error(plan.refusal);
    return plan;
}

Plan Placer::plan_for_now(std::optional<int> resident_layers) {
    try {
        return feasible_plan(resident_layers);
    } catch (const Error&) {
        const int asked = planner_->plan(resident_layers).resident_layers;
        if (asked > most_resident_seen_) throw;
        return feasible_plan(std::min(asked, planner_->plan({}).resident_layers));
    }
}

std::string Placer::load(WeightStore& weights, PageStore& kept, const Plan& plan,
                         const Control& control, std::function<void()> on_move) {
    weights_ = &weights;
    kept_ = &kept;
    on_move_ = std::move(on_move);
    return notice(plan, place_what_fits(plan, control));
}

std::string Placer::place(std::optional<int> resident_layers, const Control& control) {
    const Plan plan = plan_for_now(resident_layers);
    wanted_ = resident_layers;
    has_given_way_ = plan.context_tokens > planner_->context_tokens();
    // A cache of experts may have its size, and yet be half filled by a move that was cut short.
    const bool is_in_place =
        plan.layers == weights_->placement().layers && plan.expert_homes.empty();
    return notice(plan, is_in_place ? plan : move(plan, control));
}

std::string Placer::notice(const Plan& asked, const Plan& placed) const {
    const int layers = static_cast<int>(asked.layers.size());
    const int wanted = std::min(wanted_.value_or(asked.resident_layers), layers);
    if (placed.resident_layers >= wanted) return {};
    const char* taker = has_given_way_ ? "The chat's context" : "Another program";
    return fmt::format("{} has taken {}, so {} of the layers are resident instead of {}.", taker,
                       placed.vram.total_bytes() > 0 ? "VRAM" : "RAM", placed.resident_layers,
                       wanted);
}

/// Another program may take the memory between the plan and the allocation.
Plan Placer::place_what_fits(Plan plan, const Control& control) {
    while (true) {
        try {
            limit_kept(plan);
            weights_->place(placement_of(plan), control);
            return plan;
        } catch (const OutOfDeviceMemory&) {
            if (plan.resident_layers == 0) throw;
            plan = feasible_plan(
                std::min(plan.resident_layers - 1, feasible_plan({}).resident_layers));
        }
    }
}

Plan Placer::move(const Plan& plan, const Control& control) {
    weights_->require_unchanged();
    const Stopwatch watch;
    Plan placed;
    try {
        placed = place_what_fits(plan, control);
    } catch (...) {
        on_move_();
        throw;
    }
    on_move_();
    log::info("{} of {} layers are now resident, after {:.2f} s", placed.resident_layers,
              plan.layers.size(), watch.elapsed().count());
    return placed;
}

void Placer::limit_kept(const Plan& plan) {
    constexpr uint64_t most_bytes = uint64_t{8} << 30;
    const MemoryBill& ram = plan.ram;
    const uint64_t spare_bytes = ram.budget_bytes - std::min(ram.budget_bytes, ram.total_bytes());
    kept_->limit_ram(std::min(spare_bytes / 2, most_bytes));
}

int Placer::most_resident(const Plan& plan) const {
    return wanted_ ? std::min(*wanted_, plan.max_resident_layers) : plan.auto_resident_layers;
}

bool Placer::make_room(std::span<const int> capacities, const std::stop_token& stop) {
    planner_->survey();
    const Plan before = placement();
    const auto resident_with = [&](std::span<const int> lanes) {
        return std::min(before.resident_layers, most_resident(planner_->plan_to_grow(lanes, {})));
    };
    const Plan plan = planner_->plan_to_grow(capacities, resident_with(capacities));
    if (!plan.refusal.empty()) return false;
    if (capacities.size() > 1) {
        // Company is not worth the first streamed layer, nor more than a quarter of the others.
        const std::array largest{std::ranges::max(capacities)};
        const int alone = most_resident(planner_->plan_to_grow(largest, {}));
        const int least = alone == std::ssize(plan.layers) ? alone : alone - alone / 4;
        if (plan.resident_layers < std::min(least, before.resident_layers)) return false;
    }

    planner_->set_lanes(capacities);
    const Plan unmoved = placement();
    const bool fits = unmoved.ram.total_bytes() <= unmoved.ram.budget_bytes &&
                      unmoved.ring_layers <= plan.ring_layers;
    if (fits && plan.resident_layers == before.resident_layers) {
        limit_kept(unmoved);
    } else {
        has_given_way_ = true;
        move(plan, {stop});
    }
    return true;
}

void Placer::settle(std::span<const int> capacities) {
    planner_->set_lanes(capacities);
    planner_->survey();
    const Plan plan = planner_->plan(most_resident(planner_->plan({})));
    const Plan now = placement();
    const bool gains =
        plan.resident_layers > now.resident_layers || plan.disk_bytes < now.disk_bytes;
    if (has_given_way_ && gains && plan.refusal.empty()) {
        move(plan, {});
    } else {
        limit_kept(now);
    }
    has_given_way_ &= capacities.size() > 1 || plan.context_tokens > planner_->context_tokens();
}

}  // namespace spillway
