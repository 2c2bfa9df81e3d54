// How long a pass takes. Pure: it neither measures nor allocates, so a test can give it any card.
#pragma once

#include <array>
#include <optional>

#include "plan/footprint.h"

namespace spillway {

/// The sizes that passes are given where there is a choice. They are few, so that each is timed
/// often and its CUDA graph is used again, and they fill the kernels' tiles.
inline constexpr std::array pass_sizes{1,  2,  3,   4,   6,   8,   12,  16,  24,  32,
                                       48, 64, 128, 256, 384, 512, 640, 768, 1024};

/// Bytes of weights a second. The CPU and the link draw on the same RAM, so they are
/// measured while both run.
struct AssistRates {
    double cpu = 0;  ///< For one token.
    double upload = 0;
    /// What the CPU takes for 2, 4 and 8 tokens, against one.
    std::array<double, 3> batch_costs{1, 1, 1};
    double experts_start_s = 0;  ///< What it takes for a layer's experts besides their bytes.
};

/// What a machine was measured to do, in bytes a second. 0 is unknown, and makes a time that
/// depends on it infinite.
struct Speeds {
    double compute = 0;  ///< Weights through the kernels, for one token.
    double upload = 0;
    double disk = 0;
    double arithmetic = 0;                   ///< Weights times tokens a second, in a large batch.
    double draft_compute = 0;                ///< As `compute`, for the draft model.
    std::optional<AssistRates> assist = {};  ///< Unset if the CPU takes no share.
};

/// The streamed groups that the CPU computes where they lie in RAM, as a pattern over two layers.
struct CpuShare {
    uint32_t pattern = 0;

    /// `rank` counts the streamed layers of the pass, and each has `groups`.
    [[nodiscard]] bool takes(size_t rank, size_t group, size_t groups) const {
        return (pattern >> (rank % 2 * groups + group) & 1) != 0;
    }
};

struct PassCost {
    Seconds time{};  ///< Of a pass that follows the last at once.
    /// A pause of up to this before the pass, as for drafting, shortens it by as much: the ring
    /// fills meanwhile.
    Seconds slack{};
    Bottleneck bottleneck = Bottleneck::Compute;
    CpuShare cpu_share;
};

/// How a reply is written.
struct ReplyCost {
    int nodes = 1;  ///< In each pass.
    double tokens_per_s = 0;
};

/// What a reply showed, of the passes that it had most of.
struct TimedPass {
    int tokens = 1;
    Seconds time{};  ///< As PassCost has it.
    Seconds drafting{};
    std::optional<double> tree_yield = {};
    std::optional<double> expert_hit_rate = {};
    bool disk_never_rested = false;
};

class CostModel {
public:
    CostModel(Footprint footprint, const Speeds& speeds);

    [[nodiscard]] const Footprint& footprint() const { return footprint_; }
    [[nodiscard]] Footprint& footprint() { return footprint_; }
    [[nodiscard]] const Speeds& speeds() const { return speeds_; }
    [[nodiscard]] Speeds& speeds() { return speeds_; }

    // First estimates, from what can be measured before the weights are in place:

    /// Sets both compute rates from that of plain reads of the device's memory.
    void assume_compute(double memory_rate);
    /// Sets the upload rate from that of plain copies.
    void assume_upload(double copy_rate);

    /// With the CPU's share that is fastest, which may be none.
    [[nodiscard]] PassCost pass(const Placement& placement, int tokens) const;
    /// Through the draft model, or without one through the resident layers alone.
    [[nodiscard]] PassCost draft_pass(const Placement& placement, int tokens) const;
    /// At the size of tree that is fastest.
    [[nodiscard]] ReplyCost reply(const Placement& placement) const;
    /// See `expected_tokens`.
    [[nodiscard]] double tree_yield() const { return tree_yield_; }

    /// Whether a long prompt is better read layer by layer, although the residual of each batch
    /// then goes to RAM and back at every layer that streams.
    [[nodiscard]] bool pays_to_sweep(const Placement& placement, int batch_tokens,
                                     uint64_t residual_bytes) const;

    /// How many of a layer's missing experts the CPU should take.
    [[nodiscard]] int experts_for_cpu(int missing, uint64_t expert_bytes) const;
    /// The experts that may be uploaded to the cache later, if the CPU takes all that are missing.
    [[nodiscard]] double upload_credit(int missing, int for_cpu) const;
    /// What the link can move between a layer's last expert and the next router's choice.
    [[nodiscard]] uint64_t idle_link_bytes() const;
    /// What it can move while one layer of a mixture is computed for a batch.
    [[nodiscard]] uint64_t link_bytes_beside_layer(int tokens, bool in_sweep) const;

    /// For a card that runs its own cache, in each layer.
    struct Guessing {
        int experts = 0;        ///< So many cross the link while a layer is computed.
        double break_even = 0;  ///< So many right guesses pay for guessing.
    };
    [[nodiscard]] Guessing guessing(uint64_t expert_bytes) const;

    /// Brings the prediction for this placement nearer to what was timed.
    void correct(const Placement& placement, const TimedPass& timed);

private:
    /// What each part of the machine has to do in a pass, in seconds.
    struct Stages {
        double compute = 0;
        double upload = 0;
        double disk = 0;
    };

    [[nodiscard]] double compute_seconds(const Work& work, double rate, int tokens) const;
    [[nodiscard]] double cpu_seconds(double bytes, int tokens) const;
    [[nodiscard]] double touched_share(int tokens) const;
    [[nodiscard]] double mixture_seconds(int tokens) const;
    [[nodiscard]] double cache_reach(double layers) const;
    [[nodiscard]] double fetch_seconds(double bytes, int tokens, bool by_card) const;
    [[nodiscard]] Stages stages(const Placement& placement, int tokens) const;
    [[nodiscard]] PassCost streamed_pass(const Placement& placement, int tokens,
                                         const Stages& alone) const;
    [[nodiscard]] double play(const Placement& placement, int tokens, CpuShare share,
                              double pause_s) const;
    [[nodiscard]] double drafting_seconds(const Placement& placement, int nodes) const;

    void scale_compute(int tokens, double speedup);
    void correct_cpu_device(const Stages& parts, const TimedPass& timed, bool disk_limits);

    Footprint footprint_;
    Speeds speeds_;

    // What replies have shown, against what the rates alone would give:
    double link_use_ = 1;
    double assist_use_ = 1;
    double drafting_factor_ = 1;
    double tree_yield_;
    double locality_;  ///< Of the choices of experts; 0 if they are random.
};

/// The tokens that a pass yields from a tree of so many nodes.
double expected_tokens(double tree_yield, int nodes);

}  // namespace spillway
