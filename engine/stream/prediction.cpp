#include "stream/prediction.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "stream/resident_tier.h"

namespace spillway {
namespace {

/// What each part of the machine has to do for one token.
struct PassSeconds {
    double compute = 0;
    double upload = 0;
    double disk = 0;
};

/// Of the experts that may leave the cache, the share that is not in it.
double uncached_share(const Plan& plan, bool has_vram) {
    const auto held =
        static_cast<double>(std::ranges::count(plan.expert_homes, resident_tier(has_vram)));
    const auto layers = static_cast<double>(plan.layers.size());
    return held == layers ? 0 : (layers - plan.resident_layers) / (layers - held);
}

PassSeconds pass_seconds_of(const Plan& plan, const Footprint& footprint, const Rates& rates) {
    // An unknown rate makes the time infinite, and with it the prediction 0.
    const auto seconds = [](double bytes, double rate) {
        if (bytes == 0) return 0.0;
        return rate > 0 ? bytes / rate : HUGE_VAL;
    };
    const ExpertUse& experts = footprint.experts;
    const bool is_dense = experts.active_share == 0;
    const double used = is_dense ? 1 : experts.active_share;
    const double fetched =
        is_dense ? 1 : used * experts.miss_factor * uncached_share(plan, footprint.has_vram);

    const double placed =
        std::accumulate(footprint.layer_bytes.begin(), footprint.layer_bytes.end(), 0.0);
    const double from_ram =
        footprint.has_vram ? fetched * static_cast<double>(plan.ram.weights_bytes) : 0;
    const double from_disk = fetched * static_cast<double>(plan.disk_bytes);
    return {seconds(static_cast<double>(footprint.output_bytes) + used * placed, rates.compute),
            seconds(from_ram, std::max(rates.upload, rates.assisted)) +
                seconds(is_dense ? from_disk : 0, rates.upload),
            seconds(from_disk, rates.disk)};
}

}  // namespace

void predict(Plan& plan, const Footprint& footprint, const Rates& rates) {
    const auto [compute_s, upload_s, disk_s] = pass_seconds_of(plan, footprint, rates);
    const double busy_s = compute_s + (footprint.copies_slow_compute ? upload_s : 0);
    const auto [slowest_s, link] =
        std::max({std::pair(busy_s, Bottleneck::Compute), std::pair(upload_s, Bottleneck::Upload),
                  std::pair(disk_s, Bottleneck::Disk)});
    plan.bottleneck = link;
    // Whole layers are fetched ahead, so all three overlap. An expert is fetched once it is chosen.
    const bool overlap = footprint.experts.active_share == 0;
    plan.predicted_tokens_per_s = 1 / (overlap ? slowest_s : compute_s + upload_s + disk_s);
}

double random_miss_rate(const Plan& plan) {
    return 1 - plan.resident_layers / static_cast<double>(plan.layers.size());
}

/// The disk and the link are measured directly. What is left to learn is the processors' share.
Rates corrected_rates(const Footprint& footprint, const Plan& plan, Rates rates,
                      Seconds pass_time) {
    if (plan.predicted_tokens_per_s == 0) return rates;
    const PassSeconds parts = pass_seconds_of(plan, footprint, rates);
    const double factor = 1 / (pass_time.count() * plan.predicted_tokens_per_s);
    if (footprint.experts.active_share > 0) {
        const double left_s = pass_time.count() - parts.upload - parts.disk;
        rates.compute *= parts.compute / std::max(left_s, 0.1 * pass_time.count());
    } else if (footprint.copies_slow_compute && parts.upload > 0) {
        // A pass that the disk explains shows only that the copies took no longer.
        const double copy_s = std::max(pass_time.count() - parts.compute, 0.1 * pass_time.count());
        if (copy_s < parts.upload || pass_time.count() > 1.15 * parts.disk)
            rates.upload *= parts.upload / copy_s;
        rates.compute *= std::max(1.0, parts.compute / (0.9 * pass_time.count()));
    } else if (plan.bottleneck == Bottleneck::Compute) {
        rates.compute *= factor;
    } else if (plan.bottleneck == Bottleneck::Upload) {
        rates.assisted *= factor;
    }
    return rates;
}

}  // namespace spillway
