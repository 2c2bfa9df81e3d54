#pragma once

#include <array>

#include "stream/assist_split.h"
#include "stream/expert_store.h"

namespace spillway {

/// Computes the experts that a layer's router chose, wherever they are. For the engine thread.
class ExpertRunner {
public:
    ExpertRunner(Device& device, ExpertStore& store, const WeightLayout& layout, Traffic& traffic);

    /// Follows every change of the store's placement, one that failed too.
    void refresh();
    /// If so, `run` only enqueues one operation, and may be recorded.
    [[nodiscard]] bool all_resident() const { return all_resident_; }

    /// Fills `work.results`. `assistant` may be null.
    void run(int layer, const ExpertWork& work, Assistant* assistant, const std::stop_token& stop);

private:
    using Table = std::vector<const uint8_t*>;

    /// Waits for the router.
    std::span<int32_t> read_choices(const ExpertWork& work);
    /// Brings in the experts that are missing, and computes them with those in `table`.
    void run_on_device(int layer, const ExpertWork& work, Table table, std::span<const int> missing,
                       const std::stop_token& stop);
    void apply_wave(int layer, const ExpertWork& work, const Table& table, size_t wave);

    Device& device_;
    ExpertStore& store_;
    Traffic& traffic_;
    int experts_;
    size_t half_ring_slots_;
    std::vector<ExpertShape> shapes_;
    std::vector<uint64_t> expert_bytes_;

    Buffer tables_;       ///< On the device, [layers][experts].
    Buffer wave_tables_;  ///< A mailbox, with a table for each wave of a layer.
    Buffer choices_;      ///< A mailbox.
    std::unique_ptr<Fence> filled_;
    std::array<std::unique_ptr<Fence>, 2> half_drained_;
    bool all_resident_ = false;
    double upload_credit_ = 0;  ///< In experts.
};

}  // namespace spillway
