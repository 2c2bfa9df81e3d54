#pragma once

#include "decode/generation.h"
#include "runtime/accountant.h"
#include "runtime/model_file.h"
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

private:
    void measure_compute_rate();

    LoadOptions options_;
    ModelFile model_;
    text::Tokenizer tokenizer_;
    text::ChatFormat format_;
    ModelFiles files_;
    OpenDevice device_;
    std::shared_ptr<Accountant> accountant_;
    std::unique_ptr<WeightStore> weights_;
    std::unique_ptr<Context> context_;
};

}  // namespace spillway
