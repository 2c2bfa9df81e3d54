#include "runtime/first_rates.h"

#include <algorithm>

#include "io/bandwidth.h"
#include "log/log.h"
#include "weights/measure.h"

namespace spillway {

void measure_machine(LivePlanner& planner, Device& device, const WeightLayout& layout,
                     const Plan& plan, std::optional<int> assist_threads) {
    // Small enough for any plan that fits: it has at least this much for weights and staging.
    const MemoryBill& bill = device.traits().has_own_memory ? plan.vram : plan.ram;
    const double copy_rate = measure_upload_rate(
        device, std::min({uint64_t{64} << 20, bill.weights_bytes, plan.ram.ring_bytes}));
    const uint64_t room = bill.weights_bytes + bill.ring_bytes + bill.draft_bytes;
    const double arithmetic = measure_arithmetic(device, layout, room);
    // Only a GPU needs its compute rate this early, for the depth of its ring.
    const double memory_rate =
        device.traits().is_gpu
            ? measure_memory_rate(device, std::min(uint64_t{512} << 20, room) / 256 * 256)
            : 0;
    log::info("Copies run at {:.1f} GB/s, and batches at {:.2f} TFLOP/s", copy_rate / 1e9,
              2 * arithmetic / 1e12);

    std::optional<AssistRates> assist;
    if (assist_threads) {
        const uint64_t unused_bytes = plan.ram.budget_bytes - plan.ram.total_bytes();
        assist = measure_assist(device, layout, *assist_threads,
                                plan.ram.weights_bytes + unused_bytes / 2);
    }
    if (assist) {
        log::info("The CPU computes {:.1f} GB/s while {:.1f} GB/s are uploaded; {}",
                  assist->cpu / 1e9, assist->upload / 1e9,
                  layout.experts.empty()
                      ? fmt::format("8 tokens cost it {:.1f}", assist->batch_costs.back())
                      : fmt::format("it starts in {:.0f} us", 1e6 * assist->experts_start_s));
    }
    planner.change_costs([&](CostModel& costs) {
        costs.assume_upload(copy_rate);
        if (memory_rate > 0) costs.assume_compute(memory_rate);
        costs.speeds().arithmetic = arithmetic;
        costs.speeds().assist = assist;
    });
}

double probe_disk_rate(Device& device, const ModelFiles& files, const Extent& file,
                       const Plan& plan) {
    constexpr uint64_t long_load_bytes = uint64_t{4} << 30;
    const bool has_room = plan.ram.budget_bytes - plan.ram.scratch_bytes >= disk_probe_bytes &&
                          !files.reads_to_device();
    if (!has_room || file.bytes < 2 * disk_probe_bytes ||
        plan.vram.weights_bytes + plan.ram.weights_bytes > long_load_bytes)
        return 0;
    return measure_disk_rate(device, files, file, Seconds(0.03));
}

/// The output matrix is always resident, but is too large to show what each operation costs to
/// start. So a pass through the resident layers is timed too, where that is short.
double measure_compute_rate(LoadedModel& model, Context& context) {
    const WeightStore& weights = model.weights;
    const WeightLayout& layout = weights.layout();
    const Seconds output_time = best_time(2, [&] { model.runner.exercise_output(weights); });
    const double output_rate = static_cast<double>(layout.output.bytes()) / output_time.count();
    if (!layout.experts.empty() && !weights.all_resident()) return output_rate;

    const std::vector<int> streamed = weights.streamed_layers();
    if (streamed.size() == layout.layers.size()) return output_rate;
    auto bytes = static_cast<double>(layout.token_bytes());
    for (const int layer : streamed) bytes -= static_cast<double>(layout.layers[layer].bytes());
    constexpr double longest_s = 0.1;
    if (bytes / output_rate > longest_s) return output_rate;
    const Seconds pass_time = best_time(2, [&] {
        context.extend(std::array{Token{0}}, {Phase::Decode, {}, streamed});
        model.runner.candidates(0, 1, 1);
        context.truncate(0);
    });
    return bytes / pass_time.count();
}

}  // namespace spillway
