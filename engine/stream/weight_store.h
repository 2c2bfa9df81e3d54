#pragma once

#include <span>

#include "spillway/types.h"
#include "stream/control.h"
#include "stream/pipeline.h"

namespace spillway {

/// Keeps each layer in its tier, and gives the forward pass any layer's matrices on the device.
/// For the engine thread alone.
class WeightStore {
public:
    /// All layers start on disk. Call `place` before the first pass. With `narrow_ram_tier`,
    /// a layer is requantised for as long as it streams from RAM.
    WeightStore(Device& device, const ModelFiles& files, WeightLayout layout, Traffic& traffic,
                bool narrow_ram_tier = false);
    ~WeightStore();
    WeightStore(const WeightStore&) = delete;
    WeightStore& operator=(const WeightStore&) = delete;

    /// Moves the layers whose tier changes; progress is in bytes. If it throws, each layer is whole
    /// in some tier, and `tiers` says which.
    void place(std::span<const Tier> tiers, const Control& control);
    [[nodiscard]] std::vector<Tier> tiers() const;
    [[nodiscard]] bool all_resident() const;
    /// Those that are not resident, in rising order.
    [[nodiscard]] std::vector<int> streamed_layers() const;
    /// How many are now held with less precision than the file has.
    [[nodiscard]] int narrowed_layers() const;
    /// Changes whenever addresses given by `fetch` may have.
    [[nodiscard]] int placement_version() const { return placement_version_; }

    /// A pass fetches every group of every layer that it does not skip, in order. It may be
    /// abandoned at any point. Skipped layers are not transferred.
    void begin_pass(std::stop_token stop, std::span<const int> skipped = {});
    /// Good for operations enqueued before the next fetch, or the end of the pass.
    std::span<const WeightMatrix> fetch(int layer, int group);
    void end_pass();

    [[nodiscard]] WeightMatrix output() const;
    /// Of the weights that a pass computes with.
    [[nodiscard]] uint64_t total_bytes() const { return layout_.total_bytes(); }

private:
    /// A block and the memory that holds it; on disk, neither buffer does.
    struct Home {
        const WeightBlock* block = nullptr;
        Buffer resident;
        Buffer pinned;
    };
    struct Move {
        Home* home = nullptr;
        const WeightBlock* block = nullptr;  ///< As it will be held.
        bool to_device = false;              ///< Or else to pinned RAM.
    };

    [[nodiscard]] Tier tier_of(const Home& home) const;
    [[nodiscard]] const WeightBlock* block_in(Tier tier, size_t layer) const;
    void move_layers(std::span<const Tier> tiers, const Control& control);
    void make_room_for_ring();
    void move_in_memory(const Move& move);
    void load_from_disk(std::span<const Move> moves, const std::function<void(uint64_t)>& advance,
                        const std::stop_token& stop);
    void start_pipeline(std::vector<int> layers);

    Device& device_;
    const ModelFiles& files_;
    Traffic& traffic_;
    WeightLayout layout_;
    std::vector<WeightBlock> narrowed_;  ///< For each layer, or empty.
    std::vector<Home> layers_;
    Home output_;
    int placement_version_ = 0;

    PipelineMemory memory_;
    std::optional<Pipeline> pipeline_;
    std::vector<int> pipeline_layers_;
    std::stop_token stop_;
    std::vector<WeightMatrix> fetched_;
};

}  // namespace spillway
