#include <algorithm>
#include <cstring>
#include <map>

#include "device/host_memory.h"
#include "device/watched_device.h"
#include "io/bandwidth.h"
#include "log/log.h"
#include "runtime/draft_choice.h"
#include "runtime/live_planner.h"
#include "runtime/open_device.h"
#include "tools/disk_probe.h"
#include "tools/outline.h"
#include "weights/measure.h"

namespace spillway {
namespace {

/// A card as a load would find it, once the loaded model has gone.
class VacatedDevice : public WatchedDevice {
public:
    VacatedDevice(std::shared_ptr<Device> inner, uint64_t held_bytes)
        : WatchedDevice(std::move(inner), [](Queue&, const char*, const auto& work) { work(); }),
          held_bytes_(traits().is_gpu ? held_bytes : 0) {}

    [[nodiscard]] MemoryStatus memory() const override {
        MemoryStatus status = WatchedDevice::memory();
        status.own_bytes = std::max(status.own_bytes, held_bytes_);
        return status;
    }

private:
    uint64_t held_bytes_;
};

/// The largest matrix of the type that most of the placed weights have.
WeightMatrix typical_matrix(const WeightLayout& layout) {
    struct Tally {
        uint64_t bytes = 0;
        WeightMatrix largest;
    };
    std::map<quant::WeightType, Tally> types;
    for (const WeightBlock& layer : layout.experts.empty() ? layout.layers : layout.experts) {
        for (const WeightGroup& group : layer.groups()) {
            for (const WeightGroup::Member& member : group.members()) {
                Tally& tally = types[member.matrix.type];
                tally.bytes += member.source.bytes;
                if (member.matrix.rows > tally.largest.rows) tally.largest = member.matrix;
            }
        }
    }
    const auto by_bytes = [](const auto& type) { return type.second.bytes; };
    return std::ranges::max_element(types, {}, by_bytes)->second.largest;
}

/// Bytes of weights a second, for one token. On a CPU, unpacking may be slower than memory.
double measure_products(Device& cpu, WeightMatrix matrix, uint64_t bytes) {
    matrix.rows = static_cast<int>(std::clamp<uint64_t>(bytes / matrix.row_bytes, 1, matrix.rows));
    const uint64_t step = round_up(matrix.rows * matrix.row_bytes, 256);
    const Buffer weights = allocate_pages(std::max(bytes, step));
    std::memset(weights.data(), 0, weights.bytes());  // Untouched pages are all the same page.
    std::vector<float> in(padded_width(matrix.columns), 0.5F);
    std::vector<float> out(padded_width(matrix.rows));
    const uint64_t products = weights.bytes() / step;
    const Seconds time = best_time(2, [&] {
        for (uint64_t i = 0; i < products; ++i) {
            matrix.data = weights.data() + i * step;
            cpu.project({in.data(), 1, matrix.columns}, {&matrix, 1}, {out.data(), 1, matrix.rows});
        }
        cpu.compute().finish();
    });
    return static_cast<double>(products * step) / time.count();
}

}  // namespace

class Estimator::Machine {
public:
    Machine(const LoadOptions& options, std::filesystem::path folder)
        : opened(open_device(options)), options_(options), folder_(std::move(folder)) {}

    /// Without rates, so with no speed.
    [[nodiscard]] std::unique_ptr<LivePlanner> planner(ModelSpec spec, const ModelSpec* draft,
                                                       const LoadOptions& options) const {
        std::optional<ModelSpec> own_draft;
        if (const int nodes = prepare_target_for_trees(spec, draft, options); draft != nullptr)
            own_draft.emplace(*draft).logged_nodes = nodes;
        if (own_draft && own_draft->is_draft_head()) attach_head(*own_draft, spec);
        return std::make_unique<LivePlanner>(
            std::make_shared<VacatedDevice>(opened.device, reclaimable_vram_bytes), spec,
            own_draft ? &*own_draft : nullptr, options, false);
    }

    /// Gives the planner the rates that `plan` depends on. One that cannot be measured, for want of
    /// memory or of room on the disk, stays unknown.
    void time(LivePlanner& planner, const WeightLayout& layout, const Plan& plan) {
        Device& device = *opened.device;
        const bool streams = plan.resident_layers < std::ssize(plan.layers);
        const WeightMatrix matrix = typical_matrix(layout);
        FormatRates& format = formats_[matrix.type];
        try {
            const uint64_t room = std::min(
                {most_borrowed_bytes, host_memory().free_bytes / 4,
                 opened.info.is_gpu ? device.memory().free_bytes / 2 : most_borrowed_bytes / 4});
            if (format.memory == 0) {
                format.memory = opened.info.is_gpu ? measure_memory_rate(device, room / 256 * 256)
                                                   : measure_products(device, matrix, room);
            }
            const uint64_t spare = std::min(room, device.memory().free_bytes / 2);
            if (format.arithmetic == 0)
                format.arithmetic = measure_arithmetic(device, layout, spare);
            if (streams && copy_rate_ == 0) copy_rate_ = measure_upload_rate(device, spare / 2);
            if (streams && opened.info.is_gpu && options_.cpu_assist && !format.assist)
                format.assist = measure_assist(device, layout, options_.threads, room);
            if (plan.disk_bytes > 0 && disk_rate_ == 0) {
                disk_rate_ = probe_disk(folder_, device, options_.io, disk_file_bytes).bytes_per_s;
            }
        } catch (const Error& error) {
            log::info("A speed cannot be estimated: {}", error.what());
        }
        planner.change_costs([&](CostModel& costs) {
            if (format.memory > 0) costs.assume_compute(format.memory);
            if (copy_rate_ > 0) costs.assume_upload(copy_rate_);
            costs.speeds().disk = disk_rate_;
            costs.speeds().arithmetic = format.arithmetic;
            costs.speeds().assist = format.assist;
        });
        planner.choose_ring();
    }

    OpenDevice opened;
    uint64_t reclaimable_vram_bytes = 0;

private:
    static constexpr uint64_t most_borrowed_bytes = uint64_t{512} << 20;
    static constexpr uint64_t disk_file_bytes = uint64_t{128} << 20;

    struct FormatRates {
        double memory = 0;
        double arithmetic = 0;
        std::optional<AssistRates> assist;
    };

    LoadOptions options_;
    std::filesystem::path folder_;
    std::map<quant::WeightType, FormatRates> formats_;
    double copy_rate_ = 0;
    double disk_rate_ = 0;
};

Estimator::Estimator(const LoadOptions& machine, std::filesystem::path folder)
    : machine_(std::make_unique<Machine>(machine, std::move(folder))) {}

Estimator::~Estimator() = default;

void Estimator::set_reclaimable_vram(uint64_t bytes) {
    machine_->reclaimable_vram_bytes = bytes;
}

Forecast Estimator::estimate(const Outline& model, const Outline* draft,
                             const LoadOptions& options) {
    const Outline::Shapes& shapes = *model.shapes_;
    if (shapes.spec.is_draft_head())
        throw CompanionFile(shapes.info.path.filename().string() +
                            " is a draft head, not a model.");
    const ModelSpec* guesser = shapes.head ? &*shapes.head : nullptr;
    if (draft != nullptr) guesser = &draft->shapes_->spec;
    if (options.speculation.draft != DraftChoice::Auto ||
        (guesser != nullptr && !guesser->takes_trees) || options.shortcuts.early_exit)
        guesser = nullptr;

    std::unique_ptr<LivePlanner> planner = machine_->planner(shapes.spec, guesser, options);
    Plan plan = planner->plan(options.resident_layers);
    if (guesser != nullptr && guesser->is_draft_head() && head_takes_the_room(plan, options)) {
        planner = machine_->planner(shapes.spec, nullptr, options);
        plan = planner->plan(options.resident_layers);
    }
    if (plan.refusal.empty()) {
        machine_->time(*planner, weight_layout(shapes.spec), plan);
        plan = planner->plan(options.resident_layers);
    }
    return {shapes.info, machine_->opened.info, plan};
}

}  // namespace spillway
