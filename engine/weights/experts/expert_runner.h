#pragma once

#include <array>

#include "device/cpu_assist.h"
#include "plan/cost_model.h"
#include "weights/experts/card_cache.h"
#include "weights/experts/expert_predictor.h"

namespace spillway {

/// Computes the experts that a layer's router chose, wherever they are. Only layers that have
/// experts are counted here. For the engine thread.
class ExpertRunner {
public:
    ExpertRunner(Device& device, ExpertStore& store, const WeightLayout& layout,
                 ExpertPredictor predictor, Traffic& traffic);

    /// Comes before every change of the store's placement.
    void settle() { card_.take_back(); }
    /// Follows every change of the store's placement, one that failed too.
    void refresh();
    [[nodiscard]] bool all_resident() const { return all_resident_; }

    /// Decides whether the card or the host sees to this pass's misses. The pointers are those of
    /// PassState; `settle` comes before any change of what they say.
    void begin_pass(Phase phase, int tokens, const CostModel* costs, CpuAssist* assist);
    void end_pass();
    void abandon_pass() noexcept { card_.abandon_pass(); }
    /// If so, `run` only enqueues operations in this pass, and may be recorded.
    [[nodiscard]] bool never_waits() const { return all_resident_ || card_.is_lent(); }
    /// Such a pass has one of two sets of operations.
    [[nodiscard]] bool guesses_on_card() const { return card_.is_lent() && card_.guesses(); }

    struct PassState {
        Phase phase;             ///< A prompt warms the cache, but counts neither hits nor misses.
        const CostModel* costs;  ///< Without them, nothing is fetched on a guess.
        CpuAssist* assist;       ///< May be null; needs `costs`.
        const std::stop_token& stop;
        Turn turn;
    };
    /// See WeightSource::run_experts.
    void run(int layer, Activations residual, const ExpertWork& work, const PassState& pass);

private:
    using Table = std::vector<const uint8_t*>;
    using Victims = ExpertCache::Victims;

    /// They are there once `chosen_` is reached.
    std::span<int32_t> request_choices(const ExpertWork& work);
    /// Those of `choices` that are not cached, the router's favourites first. The rest go to
    /// `cached`.
    std::vector<int> look_up(int layer, std::span<const int32_t> choices, int used,
                             const PassState& pass, Table& cached);
    int cpu_share(int layer, int missing, const CostModel& costs);
    /// For a prompt that needs most of each layer's experts, whatever the next router chooses.
    void fetch_ahead(int layer, int tokens, const PassState& pass);
    /// The link idles from a layer's last upload until the next router has chosen. Meanwhile it
    /// moves the first of the next layer's `experts`, as far as RAM has them.
    void fetch_early(int layer, std::span<const int32_t> experts, uint64_t most_bytes,
                     Victims victims, const std::stop_token& stop);
    /// Brings in the experts that are missing, and computes them with those in `table`.
    void run_on_device(int layer, const ExpertWork& work, Table table, std::span<const int> missing,
                       const PassState& pass);
    /// Enqueues its copy to the start of `tables_`.
    void post_table(const Table& table, size_t wave);

    Device& device_;
    ExpertStore& store_;
    ExpertPredictor predictor_;
    const std::vector<int>& model_layers_;
    Traffic& traffic_;
    int experts_;
    size_t half_ring_slots_;
    std::vector<ExpertShape> shapes_;
    std::vector<uint64_t> expert_bytes_;

    CardCache card_;
    bool can_lend_ = false;

    Buffer tables_;       ///< On the device, [layers][experts].
    Buffer wave_tables_;  ///< Mapped RAM, with a table for each wave of a layer.
    Buffer choices_;      ///< Mapped RAM.
    std::unique_ptr<Fence> chosen_;
    std::unique_ptr<Fence> guess_made_;
    std::unique_ptr<Fence> filled_;
    std::array<std::unique_ptr<Fence>, 2> half_drained_;
    bool all_resident_ = false;
    double upload_credit_ = 0;  ///< In experts.
    bool wants_guess_ = false;  ///< Guessing costs a little, and pays only while experts miss.
    std::vector<ExpertStore::Fetch> guessed_;  ///< They may still be on their way.
};

}  // namespace spillway
