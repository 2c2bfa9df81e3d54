#include "plan/cost_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/cpu_assist.h"
#include "steps/expert_directory.h"

namespace spillway {
namespace {

// The fitted constants. Unless another machine is named, each was measured on an H100.

/// A layer's kernels take this long to start and to end. A token of the 8B, the 70B and the 30B-A3B
/// takes 21, 27 and 36 us a layer more than reading its weights does, and 9 more again where
/// kernels cannot overlap, as before sm_90.
constexpr double layer_start_s = 30e-6;
constexpr double mixture_layer_start_s = 40e-6;
/// To bring a result to the CPU's threads, and to start the card again on theirs.
constexpr double round_trip_s = 50e-6;
/// What a layer takes besides its experts' bytes: 67 to 130 us if the host waits for its router,
/// and 12 if the card looks them up. The card's kernels read RAM as fast as a copy does.
constexpr double router_wait_s = 90e-6;
constexpr double card_look_up_s = 12e-6;
/// To ask the next router early, and to find slots for its favourites.
constexpr double guess_s = 12e-6;
/// From a layer's last expert to the next router's choice, in the 30B-A3B.
constexpr double between_experts_s = 150e-6;
/// In a sweep, a batch also waits for its residual and for the host. The 35B-A3B reads 6,000 tokens
/// 3 to 12% faster if experts are fetched ahead for so many times its kernels' time.
constexpr double sweep_stretch = 2;
/// The CPU and the link never finish a layer's experts quite together.
constexpr double expert_assist_use = 0.85;
/// Trained routers favour some experts. In traces of Qwen3 30B-A3B and Gemma 4 26B-A4B, caches of
/// 4, 10, 20 and 35% miss 0.70, 0.50, 0.30 and 0.14 times as often as they would at random: the
/// misses fall exponentially, at this rate, with that power of the tokens' worth of experts that
/// the cache holds.
constexpr double trained_locality = 0.385;
constexpr double locality_power = 0.8;
/// RAM evicts by age, and has some experts that the card has too. In Qwen's trace it spares the
/// disk about as much as this share of it would on the card.
constexpr double ram_cache_use = 0.6;
/// On two EPYC cores, a copy that shares cores and memory with a pass and with the disk's driver is
/// so many times as dear as one alone, and each layer's reads take so long to wake their threads.
constexpr double shared_copy_cost = 2.2;
constexpr double cpu_layer_wake_s = 0.5e-3;
/// SmolLM2 135M drafting for 1.7B at temperature 0.7 yields 4.0, 5.3 and 6.5 tokens from 16, 64
/// and 256 nodes. Lookup with half of the model's own layers yields 1.25 from 64.
constexpr double draft_model_yield = 1.0;
constexpr double self_draft_yield = 0.06;
/// That draft's passes for a tree, by the logarithm of its size.
constexpr double rounds_per_log_node = 3;

// Choices, rather than measurements:

/// The CPU rounds differently, so it has to save this much of a pass.
constexpr double least_assist_gain = 0.05;
/// Smaller groups of a layer are always uploaded, which keeps the patterns to try few.
constexpr double least_assisted_share = 0.03;
/// However slow the link, the cache must follow the conversation: it may take this of the time.
constexpr double cache_upkeep = 0.2;

double seconds_for(double amount, double rate) {
    if (amount == 0) return 0;
    return rate > 0 ? amount / rate : HUGE_VAL;
}

/// A GPU multiplies whole tiles of tokens.
int tiled(int tokens) {
    if (tokens == 1) return 1;
    const int tile = tokens <= 32 ? 16 : tokens <= 64 ? 64 : 128;
    return static_cast<int>(round_up(tokens, tile));
}

double sum_of(const std::vector<uint64_t>& sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), 0.0);
}

double layers_in(const std::vector<Tier>& tiers, Tier tier) {
    return static_cast<double>(std::ranges::count(tiers, tier));
}

/// What is left of a pass beside the others' part; noise must not make that nothing.
double left_beside(double pass_s, double others_s) {
    return std::max(pass_s - others_s, 0.1 * pass_s);
}

}  // namespace

double expected_tokens(double tree_yield, int nodes) {
    return std::min<double>(nodes, 1 + tree_yield * std::log(nodes));
}

CostModel::CostModel(Footprint footprint, const Speeds& speeds)
    : footprint_(std::move(footprint)),
      speeds_(speeds),
      tree_yield_(footprint_.draft_bytes > 0 ? draft_model_yield : self_draft_yield),
      locality_(trained_locality) {}

void CostModel::assume_compute(double memory_rate) {
    const auto rate_for = [&](const Work& work, double start_s) {
        const double starts_s = footprint_.is_gpu ? work.layers * start_s : 0;
        return work.bytes > 0 ? work.bytes / (work.bytes / memory_rate + starts_s) : 0;
    };
    speeds_.compute =
        rate_for(footprint_.work, footprint_.has_experts() ? mixture_layer_start_s : layer_start_s);
    speeds_.draft_compute = rate_for(footprint_.draft_work, layer_start_s);
}

void CostModel::assume_upload(double copy_rate) {
    const auto bytes = static_cast<double>(std::ranges::max(footprint_.layer_bytes));
    speeds_.upload = footprint_.is_gpu
                         ? copy_rate
                         : bytes / (shared_copy_cost * bytes / copy_rate + cpu_layer_wake_s);
}

/// Reading the weights and multiplying by them add up: the 8B takes 2.1, 3.2 and 27.9 ms for 1, 16
/// and 512 tokens.
double CostModel::compute_seconds(const Work& work, double rate, int tokens) const {
    const int further = (footprint_.is_gpu ? tiled(tokens) : tokens) - 1;
    return seconds_for(work.bytes, rate) + seconds_for(further * work.weights, speeds_.arithmetic);
}

double CostModel::cpu_seconds(double bytes, int tokens) const {
    const AssistRates& rates = speeds_.assist.value();
    double cost = 1;
    for (int below = 1; const double above : rates.batch_costs) {
        if (tokens > below) cost += (above - cost) * std::min(tokens - below, below) / below;
        below *= 2;
    }
    return round_trip_s + cost * bytes / rates.cpu;
}

/// Of a layer's experts, if each token chose at random.
double CostModel::touched_share(int tokens) const {
    return 1 - std::pow(1 - footprint_.active_share, tokens);
}

/// To compute a pass, which reads every expert that it touches.
double CostModel::mixture_seconds(int tokens) const {
    Work work = footprint_.work;
    work.bytes +=
        (touched_share(tokens) - footprint_.active_share) * sum_of(footprint_.layer_bytes);
    return compute_seconds(work, speeds_.compute, tokens);
}

/// See `trained_locality`. The cache is of so many layers' worth.
double CostModel::cache_reach(double layers) const {
    const double share = layers / static_cast<double>(footprint_.layer_bytes.size());
    return std::pow(share / footprint_.active_share, locality_power);
}

double CostModel::fetch_seconds(double bytes, int tokens, bool by_card) const {
    const auto layers = footprint_.is_gpu ? static_cast<double>(footprint_.layer_bytes.size()) : 0;
    double seconds = seconds_for(bytes, speeds_.upload * link_use_);
    if (speeds_.assist && tokens <= CpuAssist::max_tokens) {
        const AssistRates& rates = *speeds_.assist;
        const double lost_bytes = layers * rates.experts_start_s * rates.cpu;
        const double both = expert_assist_use * (rates.cpu + rates.upload);
        seconds = std::min(seconds, (bytes + lost_bytes) / both);
    }
    return seconds + layers * (by_card ? card_look_up_s : router_wait_s);
}

CostModel::Stages CostModel::stages(const Placement& placement, int tokens) const {
    double from_ram = 0;
    double from_disk = 0;
    for (size_t i = 0; const Tier tier : placement.layers) {
        if (tier == Tier::Disk) from_disk += static_cast<double>(footprint_.layer_bytes[i]);
        if (tier == Tier::Ram && footprint_.has_vram)
            from_ram += static_cast<double>(footprint_.bytes_in_ram(i));
        ++i;
    }
    const double placed = sum_of(footprint_.layer_bytes);
    const auto layers = static_cast<double>(placement.layers.size());
    const double link = speeds_.upload * link_use_;
    if (!footprint_.has_experts()) {
        // On the CPU, timings show a fixed cost besides, of about one more layer.
        const double besides = !footprint_.is_gpu && from_disk > 0 ? placed / layers : 0;
        return {compute_seconds(footprint_.work, speeds_.compute, tokens),
                seconds_for(from_ram + from_disk + besides, link),
                seconds_for(from_disk, speeds_.disk)};
    }

    // The card is a cache of RAM, and both together are one of the disk.
    const auto missed = [&](double uncached_bytes, double cached_layers) {
        return uncached_bytes * touched_share(tokens) *
               std::exp(-locality_ * cache_reach(cached_layers));
    };
    const double cached = layers_in(placement.layers, resident_tier(footprint_.has_vram));
    const double behind = layers - cached - layers_in(placement.layers, Tier::Disk);
    const double fetched = missed(from_ram + from_disk, cached);
    const double read = missed(from_disk, cached + ram_cache_use * behind);
    // A victim that RAM has no copy of goes there first.
    const double uncopied = layers_in(placement.expert_homes, Tier::Vram);
    const double downloads = from_ram > 0 ? uncopied / std::max(cached, 1.0) * fetched : 0;
    const bool by_card =
        cached > 0 && uncopied == 0 && from_disk == 0 && tokens <= ExpertDirectory::max_tokens;
    return {mixture_seconds(tokens),
            fetched > 0 ? fetch_seconds(fetched - read + downloads, tokens, by_card) : 0,
            seconds_for(read, speeds_.disk)};
}

PassCost CostModel::pass(const Placement& placement, int tokens) const {
    const Stages parts = stages(placement, tokens);
    const double busy_s = parts.compute + (footprint_.is_gpu ? 0 : parts.upload);
    const auto [slowest_s, bottleneck] = std::max({std::pair(busy_s, Bottleneck::Compute),
                                                   std::pair(parts.upload, Bottleneck::Upload),
                                                   std::pair(parts.disk, Bottleneck::Disk)});
    // An expert is fetched only once it is chosen, so nothing overlaps.
    if (footprint_.has_experts())
        return {Seconds(parts.compute + parts.upload + parts.disk), {}, bottleneck};
    if (!footprint_.is_gpu || parts.upload == 0 || !std::isfinite(slowest_s))
        return {Seconds(slowest_s), {}, bottleneck};
    PassCost cost = streamed_pass(placement, tokens, parts);
    cost.bottleneck = cost.time.count() == parts.disk ? Bottleneck::Disk : bottleneck;
    return cost;
}

PassCost CostModel::streamed_pass(const Placement& placement, int tokens,
                                  const Stages& alone) const {
    const auto seconds_with = [&](CpuShare share) {
        return std::max(alone.disk, play(placement, tokens, share, 0));
    };
    PassCost best{Seconds(seconds_with({}))};
    if (speeds_.assist && tokens <= CpuAssist::max_tokens) {
        const size_t groups = footprint_.group_shares.size();
        uint32_t all = 0;
        for (size_t bit = 0; bit < 2 * groups; ++bit)
            all |= footprint_.group_shares[bit % groups] > least_assisted_share ? 1U << bit : 0;
        double to_beat = (1 - least_assist_gain) * best.time.count();
        for (uint32_t pattern = all; pattern != 0; pattern = (pattern - 1) & all) {
            if (const double seconds = seconds_with({pattern}); seconds < to_beat)
                best = {.time = Seconds(to_beat = seconds), .cpu_share = {pattern}};
        }
    }
    const double long_pause_s = best.time.count();
    best.slack = Seconds(play(placement, tokens, best.cpu_share, 0) + long_pause_s -
                         play(placement, tokens, best.cpu_share, long_pause_s));
    return best;
}

/// Plays two passes through, each after a pause, and times the second with its pause. An upload
/// waits for its buffer of the ring, so what counts is not just each side's share, but how its
/// groups fall among the others.
double CostModel::play(const Placement& placement, int tokens, CpuShare share,
                       double pause_s) const {
    const double byte_s =
        compute_seconds(footprint_.work, speeds_.compute, tokens) / footprint_.work.bytes;
    const double output_s = (footprint_.work.bytes - sum_of(footprint_.layer_bytes)) * byte_s;
    const double link = share.pattern == 0 ? speeds_.upload * link_use_
                                           : speeds_.assist.value().upload * assist_use_;
    const size_t groups = footprint_.group_shares.size();
    const size_t depth = std::max(placement.ring_layers, 1);
    std::vector<double> buffer_free(groups * depth);
    std::vector<size_t> turns(groups);
    double link_free = 0;
    double now = 0;
    double start = 0;
    for (int pass = 0; pass < 2; ++pass) {
        start = now;
        now += pause_s;
        for (size_t layer = 0, rank = 0; layer < placement.layers.size(); ++layer) {
            const Tier tier = placement.layers[layer];
            const auto layer_bytes = static_cast<double>(
                tier == Tier::Ram ? footprint_.bytes_in_ram(layer) : footprint_.layer_bytes[layer]);
            if (tier == Tier::Vram) {
                now += layer_bytes * byte_s;
                continue;
            }
            for (size_t group = 0; group < groups; ++group) {
                const double bytes = layer_bytes * footprint_.group_shares[group];
                if (bytes == 0) continue;
                if (tier == Tier::Ram && share.takes(rank, group, groups)) {
                    now += cpu_seconds(bytes, tokens) / assist_use_;
                    continue;
                }
                double& buffer = buffer_free[group * depth + turns[group]++ % depth];
                link_free = std::max(link_free, buffer) + bytes / link;
                buffer = now = std::max(now, link_free) + bytes * byte_s;
            }
            ++rank;
        }
        now += output_s;
    }
    return now - start;
}

bool CostModel::pays_to_sweep(const Placement& placement, int batch_tokens,
                              uint64_t residual_bytes) const {
    const auto layers = static_cast<double>(placement.layers.size());
    const double resident = layers_in(placement.layers, resident_tier(footprint_.has_vram));
    const double round_trip_bytes = 2 * static_cast<double>(residual_bytes);
    // Experts wait for the later batches in their cache, so there must be one.
    if (footprint_.has_experts()) {
        return resident > 0 &&
               sum_of(footprint_.layer_bytes) * (1 - resident / layers) > layers * round_trip_bytes;
    }
    if (std::ranges::count(placement.layers, Tier::Disk) > 0) return true;
    const double swaps_s = seconds_for((layers - resident) * round_trip_bytes, speeds_.upload);
    return pass(placement, batch_tokens).time.count() >
           stages(placement, batch_tokens).compute + swaps_s;
}

PassCost CostModel::draft_pass(const Placement& placement, int tokens) const {
    if (footprint_.draft_bytes > 0)
        return {Seconds(compute_seconds(footprint_.draft_work, speeds_.draft_compute, tokens))};
    const auto resident = std::ranges::count(placement.layers, resident_tier(footprint_.has_vram));
    return {Seconds(compute_seconds(footprint_.work, speeds_.compute, tokens)) * resident /
            placement.layers.size()};
}

double CostModel::drafting_seconds(const Placement& placement, int nodes) const {
    if (nodes == 1) return 0;
    if (const int block = footprint_.draft_block_tokens; block > 0)
        return drafting_factor_ * draft_pass(placement, block).time.count();
    // About every other node of a tree has children.
    const double rounds = std::min(nodes - 1.0, rounds_per_log_node * std::log(nodes));
    const auto leaves = static_cast<int>(std::ceil(nodes / rounds / 2));
    return drafting_factor_ * rounds * draft_pass(placement, leaves).time.count();
}

ReplyCost CostModel::reply(const Placement& placement) const {
    ReplyCost best;
    const auto consider = [&](int nodes) {
        const PassCost cost = pass(placement, nodes);
        const double exposed_s =
            std::max(0.0, drafting_seconds(placement, nodes) - cost.slack.count());
        const double rate = expected_tokens(tree_yield_, nodes) / (cost.time.count() + exposed_s);
        if (rate > best.tokens_per_s) best = {nodes, rate};
    };
    consider(footprint_.least_nodes);
    for (const int nodes : pass_sizes) {
        if (nodes > footprint_.least_nodes && nodes <= footprint_.most_nodes) consider(nodes);
    }
    return best;
}

int CostModel::experts_for_cpu(int missing, uint64_t expert_bytes) const {
    const AssistRates& rates = speeds_.assist.value();
    const auto bytes = static_cast<double>(expert_bytes);
    // The link is faster while the CPU leaves RAM to it.
    const auto seconds = [&](int count) {
        if (count == 0) return seconds_for(missing * bytes, std::max(speeds_.upload, rates.upload));
        return std::max(rates.experts_start_s + count * bytes / rates.cpu,
                        (missing - count) * bytes / rates.upload);
    };
    int best = 0;
    for (int count = 1; count <= missing; ++count) {
        if (seconds(count) < seconds(best)) best = count;
    }
    return best;
}

double CostModel::upload_credit(int missing, int for_cpu) const {
    if (for_cpu == 0 || for_cpu < missing) return 0;
    const AssistRates& rates = speeds_.assist.value();
    return missing * (cache_upkeep / (1 - cache_upkeep) * rates.upload / rates.cpu);
}

uint64_t CostModel::idle_link_bytes() const {
    return footprint_.is_gpu ? static_cast<uint64_t>(speeds_.upload * between_experts_s) : 0;
}

uint64_t CostModel::link_bytes_beside_layer(int tokens, bool in_sweep) const {
    const double layer_s = mixture_seconds(tokens) / footprint_.work.layers;
    const double bytes = speeds_.upload * layer_s * (in_sweep ? sweep_stretch : 1);
    return footprint_.is_gpu && std::isfinite(bytes) ? static_cast<uint64_t>(bytes) : 0;
}

CostModel::Guessing CostModel::guessing(uint64_t expert_bytes) const {
    const auto bytes = static_cast<double>(expert_bytes);
    const double layer_s =
        compute_seconds(footprint_.work, speeds_.compute, 1) / footprint_.work.layers;
    const double crossing = (layer_s + card_look_up_s) / seconds_for(bytes, speeds_.upload);
    if (!std::isfinite(crossing)) return {};
    const double both = speeds_.assist ? speeds_.assist->cpu + speeds_.assist->upload : 0;
    return {static_cast<int>(std::lround(std::min<double>(crossing, max_used_experts))),
            guess_s / seconds_for(bytes, std::max(both, speeds_.upload))};
}

/// A rate is learnt only from a pass that it clearly limits.
void CostModel::correct(const Placement& placement, const TimedPass& timed) {
    tree_yield_ = timed.tree_yield.value_or(tree_yield_);
    if (const double drafting_s = drafting_seconds(placement, timed.tokens);
        footprint_.draft_bytes > 0 && std::isnormal(drafting_s) && timed.drafting > Seconds(0))
        drafting_factor_ *= timed.drafting.count() / drafting_s;
    const double cached = layers_in(placement.layers, resident_tier(footprint_.has_vram));
    if (const auto layers = static_cast<double>(placement.layers.size());
        timed.expert_hit_rate && cached > 0 && cached < layers) {
        const double against_random = (1 - *timed.expert_hit_rate) * layers / (layers - cached);
        locality_ = -std::log(std::max(against_random, 0.01)) / cache_reach(cached);
    }

    const PassCost predicted = pass(placement, timed.tokens);
    if (!std::isfinite(predicted.time.count())) return;
    const Stages parts = stages(placement, timed.tokens);
    const double pass_s = timed.time.count();
    const double speedup = predicted.time / timed.time;
    if (footprint_.has_experts()) {
        return scale_compute(timed.tokens,
                             parts.compute / left_beside(pass_s, parts.upload + parts.disk));
    }

    // A disk that never rested explains a pass that was far too slow, however fast it once seemed.
    const bool disk_limits = predicted.bottleneck == Bottleneck::Disk ||
                             (parts.disk > 0 && timed.disk_never_rested && speedup < 0.77);
    if (disk_limits || pass_s < parts.disk) speeds_.disk *= parts.disk / pass_s;
    if (!footprint_.is_gpu && parts.upload > 0)
        return correct_cpu_device(parts, timed, disk_limits);
    if (disk_limits) return;
    if (predicted.bottleneck == Bottleneck::Compute) {
        scale_compute(timed.tokens, speedup);
    } else {
        (predicted.cpu_share.pattern != 0 ? assist_use_ : link_use_) *= speedup;
    }
}

void CostModel::correct_cpu_device(const Stages& parts, const TimedPass& timed, bool disk_limits) {
    const double pass_s = timed.time.count();
    const double copy_s = left_beside(pass_s, parts.compute);
    // Noise swamps a small share; and a pass that the disk explains shows only that the copies
    // took no longer.
    const double trust = std::min(1.0, 2 * std::max(copy_s, parts.upload) / pass_s);
    if (!disk_limits || copy_s < parts.upload) link_use_ *= std::pow(parts.upload / copy_s, trust);
    scale_compute(timed.tokens, std::max(1.0, parts.compute / (0.9 * pass_s)));
}

/// Each rate is corrected as far as it accounts for the time.
void CostModel::scale_compute(int tokens, double speedup) {
    const double reading_share = compute_seconds(footprint_.work, speeds_.compute, 1) /
                                 compute_seconds(footprint_.work, speeds_.compute, tokens);
    speeds_.compute *= std::pow(speedup, std::min(1.0, 2 * reading_share));
    speeds_.arithmetic *= std::pow(speedup, std::min(1.0, 2 * (1 - reading_share)));
}

}  // namespace spillway
