#pragma once

#include "decode/generation.h"
#include "runtime/accountant.h"
#include "runtime/draft_model.h"
#include "runtime/open_device.h"

namespace spillway {

/// One model on one device. For one thread, but for its accountant.
class Session {
public:
    /// Makes every check that can be made without taking memory, so that a model in use can stay if
    /// this one throws.
    Session(const LoadOptions& options, OpenDevice device, DiskOptions disk = {});
    explicit Session(const LoadOptions& options) : Session(options, open_device(options)) {}
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    [[nodiscard]] const ModelFile& model() const { return model_; }
    [[nodiscard]] const ModelFiles& files() const { return files_; }
    [[nodiscard]] const text::Tokenizer& tokenizer() const { return tokenizer_; }
    [[nodiscard]] const OpenDevice& device() const { return device_; }
    [[nodiscard]] const std::shared_ptr<Accountant>& accountant() const { return accountant_; }
    [[nodiscard]] std::vector<std::string> warnings() const;

    /// The plan for the memory that is free now. Throws Error if it does not fit.
    Plan feasible_plan(std::optional<int> resident_layers);
    /// Allocates, and reads the weights. The methods below need it done.
    void load(const Control& control = {});

    void place(std::optional<int> resident_layers, const Control& control = {});
    [[nodiscard]] Plan placement() const;
    ReplyStats generate(const Request& request, const GenerationHooks& hooks);
    [[nodiscard]] Context& context() { return *context_; }
    [[nodiscard]] WeightStore& weights() { return *weights_; }
    [[nodiscard]] Speculator& speculator() { return *speculator_; }
    [[nodiscard]] int draft_model_passes() const { return draft_ ? draft_->passes() : 0; }
    /// For one reply.
    [[nodiscard]] LayerShortcuts shortcuts() { return {*context_, *weights_, options_.shortcuts}; }

private:
    std::vector<std::unique_ptr<Drafter>> make_drafters(Context* draft);
    void follow(const Plan& plan, const Control& control);
    void measure_compute_rate();

    LoadOptions options_;
    ModelFile model_;
    text::Tokenizer tokenizer_;
    text::ChatFormat format_;
    ModelFiles files_;
    OpenDevice device_;
    std::unique_ptr<DraftModel> draft_;
    std::shared_ptr<Accountant> accountant_;
    std::unique_ptr<WeightStore> weights_;
    std::unique_ptr<Context> context_;
    std::unique_ptr<Speculator> speculator_;
    bool context_is_stale_ = false;  ///< It was read with weights that have since changed format.
};

}  // namespace spillway
