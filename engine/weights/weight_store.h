#pragma once

#include <map>
#include <span>

#include "model/pass.h"
#include "spillway/types.h"
#include "weights/dense/layer_store.h"
#include "weights/experts/expert_runner.h"

namespace spillway {

/// Gives the forward pass any layer's matrices and experts, whichever tier they are in. For the
/// engine thread alone.
class WeightStore final : public WeightSource {
public:
    /// All layers start on disk. Call `place` before the first pass. With `requantize_ram_tier`,
    /// a layer is requantised for as long as it streams from RAM.
    WeightStore(Device& device, const ModelFiles& files, const ModelSpec& spec, int context_tokens,
                Traffic& traffic, bool requantize_ram_tier = false);
    WeightStore(const WeightStore&) = delete;
    WeightStore& operator=(const WeightStore&) = delete;

    /// Moves the layers whose tier changes; progress is in bytes. If it throws, each layer is whole
    /// in some tier, and `placement` says which.
    void place(const Placement& placement, const Control& control = {});
    [[nodiscard]] Placement placement() const;
    [[nodiscard]] const WeightLayout& layout() const { return layout_; }
    [[nodiscard]] bool all_resident() const;
    /// See ModelFiles.
    void require_unchanged() const { files_.require_unchanged(); }
    /// Those that are not resident, in rising order.
    [[nodiscard]] std::vector<int> streamed_layers() const { return layers_.streamed_layers(); }
    /// How many are now held with less precision than the file has.
    [[nodiscard]] int requantized_layers() const { return layers_.requantized_layers(); }

    /// See ModelSpec::borrows_output. `owner` outlives this.
    void borrow_output(const WeightSource& owner) { output_owner_ = &owner; }
    /// Likewise for ModelSpec::borrows_embeddings.
    void borrow_embeddings(const WeightSource& owner) { embeddings_owner_ = &owner; }
    /// Starts the CPU's threads. It then takes the share of the weights in RAM that the costs say.
    void enable_assist(int threads) { assist_.emplace(device_, threads); }
    /// They decide that share, and how many experts are fetched on a guess.
    void set_costs(const CostModel& costs);

    /// Skipped layers are not transferred.
    void begin_pass(const Pass& pass) override;
    void begin_turn(const Turn& turn) override;
    std::span<const WeightMatrix> fetch(int layer, LayerGroup group) override;
    [[nodiscard]] Matmul& matmul() override;
    void run_experts(int layer, Activations residual, const ExpertWork& work) override;
    void end_pass() override;
    void abandon_pass() noexcept override;
    [[nodiscard]] const Parameters& parameters() const override { return parameters_; }
    [[nodiscard]] WeightMatrix output() const override {
        return output_owner_ != nullptr ? output_owner_->output() : layers_.output();
    }
    void gather_rows(const gguf::Tensor& table, std::span<const Token> tokens, float scale,
                     float* out) const override;
    [[nodiscard]] bool streams(int layer) const override;
    [[nodiscard]] bool pays_to_sweep(int batch_tokens, uint64_t residual_bytes) const override;
    [[nodiscard]] std::optional<uint64_t> recordable_version() const override;

private:
    void make_room_for_ring();
    /// Gives the ring back the groups that no turn needs any more.
    void release_used();
    void place_layers(const Placement& placement, const Control& control);
    void place_experts(const Placement& placement, const Control& control);
    /// Null unless the CPU may take a share.
    [[nodiscard]] CpuAssist* assist();
    void leave_out_cpu_share(int tokens, std::vector<StreamedGroup>& groups);

    Device& device_;
    const ModelFiles& files_;
    Traffic& traffic_;
    WeightLayout layout_;
    Parameters parameters_;
    Uploader uploader_;
    LayerStore layers_;
    std::optional<ExpertStore> experts_;
    std::optional<ExpertRunner> expert_runner_;
    const WeightSource* output_owner_ = nullptr;
    const WeightSource* embeddings_owner_ = nullptr;
    uint64_t placement_version_ = 0;

    std::optional<CostModel> costs_;
    std::optional<CpuAssist> assist_;
    std::map<int, CpuShare> cpu_shares_;  ///< By the number of tokens.
    Prefetcher prefetcher_;               // After what it reads, so that it ends first.

    // Of the pass that is running:
    std::vector<StreamedGroup> uploads_;
    size_t next_upload_ = 0;
    Turn turn_;
    size_t used_groups_ = 0;  ///< Of those that are acquired, by this turn.
    Phase phase_ = Phase::Prefill;
    std::stop_token stop_;
    std::vector<WeightMatrix> fetched_;
};

}  // namespace spillway
