#pragma once

#include "plan/cost_model.h"
#include "weights/experts/desk_clerk.h"
#include "weights/experts/expert_predictor.h"
#include "weights/experts/expert_store.h"
#include "weights/experts/guess_trial.h"

namespace spillway {

/// Lends a store's cache to the device, which then finds and fetches its own misses; see
/// steps/fetch_experts.h. Meanwhile the store's own record of the cache is out of date.
class CardCache {
public:
    /// All four outlive it.
    CardCache(Device& device, ExpertStore& store, const WeightLayout& layout,
              ExpertPredictor& predictor);
    ~CardCache() { abandon_pass(); }
    CardCache(const CardCache&) = delete;
    CardCache& operator=(const CardCache&) = delete;

    static uint64_t device_bytes(std::span<const WeightBlock> layers);

    /// Whether the device can read every expert in RAM, and has slots for any layer's.
    [[nodiscard]] bool can_lend() const;
    [[nodiscard]] bool is_lent() const { return is_lent_; }
    /// Before each pass that calls `run`. With `assist`, the CPU takes the share that the costs
    /// said when the cache was first lent.
    void lend(int tokens, const CostModel& costs, CpuAssist* assist);
    /// Before anything else uses the store.
    void take_back();

    /// Whether this pass fetches each layer's likeliest misses while the one before it is computed.
    [[nodiscard]] bool guesses() const { return may_guess_ && trial_.is_on(); }
    /// Enqueues all that fills a layer's results. The operations are the same for as long as the
    /// store's placement and `guesses` are, and may be recorded.
    void run(int layer, Activations residual, const ExpertWork& work, const ExpertShape& shape);
    /// Waits for the pass, and counts what it moved.
    void end_pass(Traffic& traffic);
    void abandon_pass() noexcept;

private:
    /// Its parts in a buffer, if `base` is one, and that buffer's size.
    static std::pair<ExpertDirectory, size_t> lay_out(std::span<const WeightBlock> layers,
                                                      uint8_t* base);
    void write_directory();
    void write_rules(const CostModel& costs, bool is_assisted);
    /// A pass may have been stopped after an expert got its slot, and before it was there.
    void refill_listed_slots();
    /// Fetches the layer's misses, and starts on the guesses for the next.
    void fetch_and_guess(int layer, Activations residual, int used);

    Device& device_;
    ExpertStore& store_;
    std::span<const WeightBlock> layers_;
    const std::vector<int>& model_layers_;
    ExpertPredictor& predictor_;
    DeskClerk clerk_;
    std::unique_ptr<Fence> ended_;
    Buffer memory_;
    Buffer copy_;  ///< Of `memory_`, in mapped RAM.
    ExpertDirectory on_device_;
    ExpertDirectory on_host_;
    std::vector<ExpertCache::Holding> holdings_;  ///< In the order of the directory's slots.
    ExpertDirectory::Tally counted_;
    GuessTrial trial_;
    CostModel::Guessing guessing_;
    bool may_guess_ = false;
    bool has_spare_core_ = false;
    bool is_lent_ = false;
    bool is_desk_open_ = false;
    bool has_open_pass_ = false;
};

}  // namespace spillway
