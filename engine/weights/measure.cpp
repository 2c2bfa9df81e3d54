#include "weights/measure.h"

#include <algorithm>

#include "device/cpu_assist.h"
#include "device/drain.h"
#include "device/pinned.h"
#include "device/stopwatch.h"
#include "io/bandwidth.h"
#include "weights/uploader.h"

namespace spillway {
namespace {

uint64_t matrix_bytes(const WeightMatrix& matrix) {
    return matrix.rows * matrix.row_bytes;
}

/// Goes round the matrices, so that no cache flatters the link.
class AssistTrial {
public:
    AssistTrial(Device& device, std::span<const WeightMatrix> matrices, const Buffer& ring)
        : device_(device),
          matrices_(matrices),
          ring_(ring),
          uploaded_(device.make_fence()),
          lone_upload_(upload(8 * Uploader::max_copy_bytes)()) {}
    ~AssistTrial() { drain(device_); }
    AssistTrial(const AssistTrial&) = delete;
    AssistTrial& operator=(const AssistTrial&) = delete;

    /// The CPU's rate in `work`, which gives its bytes, and the link's meanwhile.
    AssistRates beside_uploads(double seconds, const std::function<uint64_t()>& work) {
        const auto upload_rate = upload(static_cast<uint64_t>(seconds * lone_upload_));
        device_.transfer().record(*uploaded_);
        const Stopwatch watch;
        uint64_t bytes = 0;
        while (bytes == 0 || !uploaded_->reached()) bytes += work();
        const double cpu = static_cast<double>(bytes) / watch.elapsed().count();
        return {cpu, upload_rate()};
    }

private:
    /// Enqueues uploads. The result waits for them, and gives their rate.
    std::function<double()> upload(uint64_t least_bytes) {
        constexpr int most_copies = 512;
        const Timestamp start = device_.transfer().stamp();
        uint64_t done = 0;
        for (int copy = 0; copy < most_copies && done < least_bytes; ++copy) {
            const WeightMatrix& matrix =
                matrices_[matrices_.size() - 1 - uploads_++ % matrices_.size()];
            device_.transfer().copy(ring_.data(), matrix.data, matrix_bytes(matrix));
            done += matrix_bytes(matrix);
        }
        return [start, end = device_.transfer().stamp(), done] {
            return static_cast<double>(done) / Seconds(end() - start()).count();
        };
    }

    Device& device_;
    std::span<const WeightMatrix> matrices_;
    const Buffer& ring_;
    size_t uploads_ = 0;
    std::unique_ptr<Fence> uploaded_;
    double lone_upload_;
};

constexpr double waking_s = 0.01;

AssistRates time_products(AssistTrial& trial, Device& cpu, std::span<const WeightMatrix> matrices) {
    size_t widest = 0;
    for (const WeightMatrix& matrix : matrices)
        widest = std::max<size_t>({widest, size_t(matrix.rows), size_t(matrix.columns)});
    std::vector<float> in(CpuAssist::max_tokens * (widest + 8), 0.5F);
    std::vector<float> out(in.size());
    size_t products = 0;
    const auto rates_for = [&](int tokens, double seconds) {
        return trial.beside_uploads(seconds, [&] {
            const WeightMatrix& matrix = matrices[products++ % matrices.size()];
            cpu.project({in.data(), tokens, matrix.columns}, {&matrix, 1},
                        {out.data(), tokens, matrix.rows});
            return matrix_bytes(matrix);
        });
    };
    rates_for(1, waking_s);
    AssistRates rates = rates_for(1, 0.05);
    for (int tokens = 1; double& cost : rates.batch_costs)
        cost = std::max(1.0, rates.cpu / rates_for(tokens *= 2, 0.025).cpu);
    return rates;
}

/// An expert takes the CPU about as long as its threads take to start and to meet. So one expert at
/// a time is timed against several.
AssistRates time_experts(AssistTrial& trial, CpuAssist& assist, const WeightLayout& layout,
                         const Buffer& blanks) {
    constexpr int several = 4;
    const ExpertShape shape = layout.expert_shape(0);
    const uint64_t expert_bytes = layout.experts.front().offset(1);
    const int width = shape.down.shape.rows;
    std::vector<float> in(padded_width(width));
    std::vector<float> results(size_t{several} * width);
    std::array<int32_t, several> choices{0, 1, 2, 3};
    const ExpertWork work{.in = {in.data(), 1, width},
                          .routing = {several, several, choices.data()},
                          .hidden = {.width = shape.down.shape.columns},
                          .results = {results.data(), several, width}};
    size_t taken = 0;
    const auto rates_for = [&](int count, double seconds) {
        return trial.beside_uploads(seconds, [&] {
            std::array<const uint8_t*, several> table{};
            for (const uint8_t*& expert : std::span(table).first(count))
                expert = blanks.data() + taken++ % (blanks.bytes() / expert_bytes) * expert_bytes;
            assist.compute_experts(work, shape, table.data());
            return count * expert_bytes;
        });
    };
    rates_for(1, waking_s);
    const auto bytes = static_cast<double>(expert_bytes);
    const double one_s = bytes / rates_for(1, 0.025).cpu;
    AssistRates rates = rates_for(several, 0.05);
    const double several_s = several * bytes / rates.cpu;
    rates.experts_start_s =
        std::clamp((several * one_s - several_s) / (several - 1), 0.0, several_s / 2);
    rates.cpu = several * bytes / (several_s - rates.experts_start_s);
    return rates;
}

}  // namespace

std::optional<AssistRates> measure_assist(Device& device, const WeightLayout& layout, int threads,
                                          uint64_t spare_ram_bytes) {
    const uint64_t room = std::min(uint64_t{512} << 20, spare_ram_bytes);
    std::vector<const WeightGroup*> groups;
    uint64_t bytes = 0;
    uint64_t largest = 0;
    for (const WeightBlock& layer : layout.experts.empty() ? layout.layers : layout.experts) {
        for (const WeightGroup& group : layer.groups()) {
            if (group.bytes() == 0 || bytes + group.bytes() > room) continue;
            groups.push_back(&group);
            bytes += group.bytes();
            largest = std::max(largest, group.bytes());
        }
    }
    if (groups.empty()) return std::nullopt;

    const Buffer zeros = allocate_pinned(device, bytes);
    std::vector<WeightMatrix> matrices;
    for (const uint8_t* at = zeros.data(); const WeightGroup* group : groups) {
        group->append_matrices(at, matrices);
        at += group->bytes();
    }
    CpuAssist assist(device, threads);
    const Buffer ring = device.allocate(largest);
    AssistTrial trial(device, matrices, ring);
    if (layout.experts.empty()) return time_products(trial, assist.cpu(), matrices);
    if (bytes < layout.experts.front().offset(1)) return std::nullopt;
    return time_experts(trial, assist, layout, zeros);
}

double measure_arithmetic(Device& device, const WeightLayout& layout, uint64_t spare_bytes) {
    std::vector<WeightMatrix> matrices;
    for (const WeightBlock& layer : layout.layers) {
        for (const WeightGroup& group : layer.groups()) {
            for (const WeightGroup::Member& member : group.members())
                matrices.push_back(member.matrix);
        }
    }
    WeightMatrix matrix = std::ranges::max(matrices, {}, &WeightMatrix::rows);
    const bool is_gpu = device.traits().is_gpu;
    const int tokens = is_gpu ? 256 : 16;
    const uint64_t in_bytes = sizeof(float) * tokens * padded_width(matrix.columns);
    const uint64_t most_rows = std::min((uint64_t{1} << (is_gpu ? 28 : 23)) / matrix.columns,
                                        (spare_bytes - std::min(spare_bytes, in_bytes)) /
                                            (matrix.row_bytes + sizeof(float) * tokens));
    matrix.rows = static_cast<int>(std::clamp<uint64_t>(most_rows, 1, matrix.rows));

    const uint64_t weights_start = round_up(in_bytes + sizeof(float) * tokens * matrix.rows, 256);
    const Buffer memory = device.allocate(weights_start + round_up(matrix_bytes(matrix), 256));
    matrix.data = memory.data() + weights_start;
    const int products = is_gpu ? 4 : 1;
    const Seconds time = best_time(2, [&] {
        for (int i = 0; i < products; ++i) {
            device.project({memory.data(), tokens, matrix.columns}, {&matrix, 1},
                           {memory.as<float>(in_bytes), tokens, matrix.rows});
        }
        device.compute().finish();
    });
    return static_cast<double>(products * tokens) * matrix.rows * matrix.columns / time.count();
}

}  // namespace spillway
