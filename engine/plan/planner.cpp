#include "plan/planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "device/buffer.h"
#include "spillway/size_text.h"

namespace spillway {
namespace {

/// A layer's worth of slots takes experts of its own size or less. So every start of the order gets
/// at least its fair share of the layers of each size or more.
void balance_sizes(std::vector<int>& order, const std::vector<uint64_t>& layer_bytes) {
    const std::set<uint64_t, std::greater<>> sizes(layer_bytes.begin(), layer_bytes.end());
    for (auto next = order.begin(); next != order.end(); ++next) {
        for (const uint64_t size : sizes) {
            const auto reaches = [&](int layer) { return layer_bytes[layer] >= size; };
            if (std::count_if(order.begin(), next, reaches) * std::ssize(order) >=
                std::ranges::count_if(order, reaches) * (next - order.begin() + 1))
                continue;
            const auto chosen = std::find_if(next, order.end(), reaches);
            std::rotate(next, chosen, chosen + 1);
            break;
        }
    }
}

class Planner {
public:
    Planner(const Footprint& footprint, const Budgets& budgets)
        : footprint_(footprint), budgets_(budgets), order_(placement_order(layers())) {
        if (footprint.has_experts()) balance_sizes(order_, footprint.layer_bytes);
    }

    [[nodiscard]] int layers() const { return static_cast<int>(footprint_.layer_bytes.size()); }

    /// With so many layers resident, and as many of the rest in RAM as its budget takes.
    [[nodiscard]] std::vector<Tier> tiers(int resident) const {
        std::vector<Tier> result(layers(), footprint_.has_vram ? Tier::Ram : Tier::Disk);
        for (int rank = 0; rank < resident; ++rank)
            result[order_[rank]] = resident_tier(footprint_.has_vram);
        uint64_t weights = bill({result}).ram.weights_bytes;
        uint64_t staging = transit_bytes(resident, false);
        for (int rank = layers() - 1; footprint_.has_vram && rank >= resident; --rank) {
            if (weights + staging + footprint_.host_scratch_bytes <= budgets_.ram.auto_bytes) break;
            result[order_[rank]] = Tier::Disk;
            weights -= footprint_.bytes_in_ram(order_[rank]);
            staging = transit_bytes(resident, true);
        }
        return result;
    }

    /// For a mixture of experts. Resident layers get a copy in RAM while that has room, which saves
    /// a download when one of their experts is evicted.
    [[nodiscard]] std::vector<Tier> expert_homes(const std::vector<Tier>& tiers) const {
        if (!footprint_.has_experts()) return {};
        const Plan plan = bill({tiers});
        std::vector<Tier> homes = tiers;
        if (plan.resident_layers == layers()) return homes;
        if (!footprint_.has_vram) return std::vector(layers(), Tier::Disk);

        uint64_t ram = plan.ram.total_bytes();
        for (int uncopied = plan.resident_layers; uncopied > 0; --uncopied) {
            ram += footprint_.layer_bytes[order_[uncopied - 1]];
            if (ram > budgets_.ram.auto_bytes) break;
            homes[order_[uncopied - 1]] = Tier::Ram;
        }
        return homes;
    }

    [[nodiscard]] Plan bill(Placement placement) const {
        Plan plan{.layers = std::move(placement.layers),
                  .context_tokens = footprint_.context_tokens,
                  .expert_homes = std::move(placement.expert_homes)};
        MemoryBill& device = footprint_.has_vram ? plan.vram : plan.ram;
        device.weights_bytes = round_up(footprint_.output_bytes, footprint_.allocation_step_bytes);
        for (int i = 0; i < layers(); ++i) {
            const uint64_t bytes = footprint_.layer_bytes[i];
            if (plan.layers[i] == resident_tier(footprint_.has_vram)) {
                ++plan.resident_layers;
                device.weights_bytes += round_up(bytes, footprint_.allocation_step_bytes);
            }
            const Tier home = (plan.expert_homes.empty() ? plan.layers : plan.expert_homes)[i];
            if (home == Tier::Ram && footprint_.has_vram)
                plan.ram.weights_bytes += footprint_.bytes_in_ram(i);
            if (home == Tier::Disk) plan.disk_bytes += bytes;
        }
        device.draft_bytes = footprint_.draft_bytes;
        device.kv_bytes = footprint_.kv_bytes;
        device.scratch_bytes = footprint_.device_scratch_bytes;
        if (plan.resident_layers == layers() || footprint_.has_experts())
            device.scratch_bytes += footprint_.graph_bytes;
        plan.ring_layers =
            std::min(std::max(placement.ring_layers, 1), layers() - plan.resident_layers);
        device.ring_bytes = plan.ring_layers * footprint_.ring_bytes;
        if (plan.disk_bytes > 0) device.ring_bytes += footprint_.device_staging_bytes;
        plan.ram.scratch_bytes += footprint_.host_scratch_bytes;
        plan.ram.ring_bytes += transit_bytes(plan.resident_layers, plan.disk_bytes > 0);
        plan.vram.budget_bytes = footprint_.has_vram ? budgets_.vram.max_bytes : 0;
        plan.ram.budget_bytes = budgets_.ram.max_bytes;
        return plan;
    }

    /// The most resident layers that fit the given limit of the device's budget, if any number
    /// does. It counts down since the last layer frees the ring, and so may fit where one fewer
    /// does not.
    [[nodiscard]] std::optional<int> most_resident(uint64_t Budget::*limit, int ring_layers) const {
        for (int resident = layers(); resident >= 0; --resident) {
            if (fits({tiers(resident), {}, ring_layers}, limit)) return resident;
        }
        return std::nullopt;
    }

    [[nodiscard]] int auto_resident(int ring_layers) const {
        return most_resident(&Budget::auto_bytes, ring_layers).value_or(0);
    }

    /// With a ring as near to that depth as there is room for.
    [[nodiscard]] Placement placement(int resident, int ring_layers) const {
        Placement result{tiers(resident), {}, std::clamp(layers() - resident, 1, ring_layers)};
        while (result.ring_layers > 1 && !fits(result, &Budget::auto_bytes)) --result.ring_layers;
        result.expert_homes = expert_homes(result.layers);
        return result;
    }

private:
    /// The RAM that weights and residuals pass through. No prompt is read while weights are loaded.
    [[nodiscard]] uint64_t transit_bytes(int resident, bool uses_disk) const {
        const uint64_t sweep_bytes = resident < layers() ? footprint_.sweep_bytes : 0;
        return uses_disk || footprint_.has_experts()
                   ? footprint_.streaming_staging_bytes + sweep_bytes
                   : std::max(footprint_.loading_staging_bytes, sweep_bytes);
    }

    [[nodiscard]] bool fits(Placement placement, uint64_t Budget::*limit) const {
        const Plan plan = bill(std::move(placement));
        return footprint_.has_vram ? plan.vram.total_bytes() <= budgets_.vram.*limit
                                   : plan.ram.total_bytes() <= budgets_.ram.*limit;
    }

    const Footprint& footprint_;
    const Budgets& budgets_;
    std::vector<int> order_;
};

std::string refusal(const Plan& plan, bool has_vram) {
    const bool vram_short = plan.vram.total_bytes() > plan.vram.budget_bytes;
    const MemoryBill& bill = vram_short ? plan.vram : plan.ram;
    if (bill.total_bytes() <= bill.budget_bytes) return {};
    const std::string sizes =
        fmt::format("{} of {}, and {} is available", size_text(bill.total_bytes(), 1),
                    vram_short ? "VRAM" : "RAM", size_text(bill.budget_bytes, 1));
    if (has_vram && !vram_short)
        return fmt::format("Streaming this model needs at least {}.", sizes);
    if (plan.resident_layers == 0 && bill.draft_bytes > 0) {
        return fmt::format(
            "With no layer resident this model needs {}; its draft model takes {} of that.", sizes,
            size_text(bill.draft_bytes));
    }
    if (plan.resident_layers == 0) {
        return fmt::format(
            "Even with no layer resident this model needs {}; its context of {} tokens takes {} of "
            "that.",
            sizes, plan.context_tokens, size_text(bill.kv_bytes));
    }
    return fmt::format("Keeping {} layers resident needs {}; the most that fit is {}.",
                       plan.resident_layers, sizes, plan.max_resident_layers);
}

}  // namespace

std::vector<int> placement_order(int layers) {
    // Multiples of the golden ratio, taken modulo 1, always fall into one of the widest gaps left
    // by those before them. Sorting them tells which layer each one stands for.
    const auto point = [](int rank) { return std::fmod(0.5 + rank * std::numbers::phi, 1.0); };
    std::vector<int> rank_of_layer(layers);
    std::iota(rank_of_layer.begin(), rank_of_layer.end(), 0);
    std::sort(rank_of_layer.begin(), rank_of_layer.end(),
              [&](int a, int b) { return point(a) < point(b); });
    std::vector<int> order(layers);
    for (int layer = 0; layer < layers; ++layer) order[rank_of_layer[layer]] = layer;
    return order;
}

int best_ring_layers(const CostModel& costs, const Budgets& budgets) {
    constexpr int deepest = 16;
    const Footprint& footprint = costs.footprint();
    // Without a draft model most passes have few tokens, and no pause before them.
    if (footprint.has_experts() || footprint.draft_bytes == 0) return 1;
    const Planner planner(footprint, budgets);
    int best = 1;
    double best_rate = 0;
    for (int depth = 1; depth <= deepest; ++depth) {
        const std::optional<int> resident = planner.most_resident(&Budget::auto_bytes, depth);
        if (!resident || planner.layers() - *resident < depth) break;
        const double rate = costs.reply({planner.tiers(*resident), {}, depth}).tokens_per_s;
        if (rate > best_rate) std::tie(best, best_rate) = std::pair(depth, rate);
    }
    return best;
}

Plan bill_with_none_resident(const Footprint& footprint, const Budgets& budgets) {
    const Planner planner(footprint, budgets);
    return planner.bill({planner.tiers(0)});
}

Plan describe_placement(const CostModel& costs, const Budgets& budgets, const Placement& placement,
                        int ring_layers) {
    const Footprint& footprint = costs.footprint();
    const Planner planner(footprint, budgets);
    Plan plan = planner.bill(placement);
    plan.auto_resident_layers = planner.auto_resident(ring_layers);
    plan.max_resident_layers = planner.most_resident(&Budget::max_bytes, 1).value_or(0);
    if (footprint.draft_bytes > 0) {
        Footprint alone = footprint;
        alone.draft_bytes = 0;
        plan.layers_evicted_by_draft =
            Planner(alone, budgets).auto_resident(1) - plan.auto_resident_layers;
    }
    const ReplyCost reply = costs.reply(placement);
    plan.predicted_tokens_per_s = 1 / costs.pass(placement, 1).time.count();
    plan.reply_tokens_per_s = reply.tokens_per_s;
    plan.tree_nodes = reply.nodes;
    plan.bottleneck = costs.pass(placement, reply.nodes).bottleneck;
    return plan;
}

Plan make_plan(const CostModel& costs, const Budgets& budgets, std::optional<int> resident_layers,
               int ring_layers) {
    const Planner planner(costs.footprint(), budgets);
    const int resident = resident_layers ? std::clamp(*resident_layers, 0, planner.layers())
                                         : planner.auto_resident(ring_layers);
    Plan plan =
        describe_placement(costs, budgets, planner.placement(resident, ring_layers), ring_layers);
    plan.refusal = refusal(plan, costs.footprint().has_vram);
    return plan;
}

}  // namespace spillway
