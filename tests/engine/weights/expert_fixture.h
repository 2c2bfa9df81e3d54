// Small models, and passes over them, for the tests of experts and of who fetches them.
#pragma once

#include <QObject>
#include <QTemporaryDir>

#include "runtime/session.h"
#include "support/random_model.h"

namespace spillway::testing {

using Floats = std::vector<float>;

inline constexpr AssistRates even_rates{1e9, 1e9};
inline constexpr AssistRates slow_link{1e9, 1e6};
inline constexpr AssistRates slow_cpu{1e6, 1e9};
inline constexpr Speeds fast_link{.compute = 1e9, .upload = 1e12};
/// A layer is computed before one expert could cross the link.
inline constexpr Speeds too_fast_to_guess{.compute = 1e15, .upload = 1e6};

/// The logits after batches of every size that is treated in a way of its own.
inline Floats logits_of(Session& session,
                        std::initializer_list<int> batches = {70, 1, 1, 3, 1, 7, 1, 12, 1}) {
    Floats all;
    session.context().truncate(0);
    for (Token next = 0; const int count : batches) {
        std::vector<Token> tokens(count);
        for (Token& token : tokens) token = next++ * 37 % 512;
        session.context().extend(tokens, {count == 1    ? Phase::Decode
                                          : count <= 12 ? Phase::Verify
                                                        : Phase::Prefill});
        const std::span<const float> logits = session.context().logits(count - 1);
        all.insert(all.end(), logits.begin(), logits.end());
    }
    return all;
}

inline TrafficCount traffic_of(Session& session, const std::function<void()>& work) {
    const TrafficCount before = session.planner()->traffic().count();
    work();
    return session.planner()->traffic().count() - before;
}

/// Makes the session decide as it would on a GPU with these speeds.
inline void assume(Session& session, const Speeds& speeds) {
    Footprint footprint = session.planner()->costs().footprint();
    footprint.is_gpu = true;
    session.weights().enable_assist(2);
    session.weights().set_costs({footprint, speeds});
}

inline Speeds with_cpu(const AssistRates& rates, double compute = 1e15) {
    return {.compute = compute, .upload = rates.upload, .arithmetic = 1e18, .assist = rates};
}

class ExpertFixture : public QObject {
protected:
    std::filesystem::path write(const char* name, const RandomModelOptions& options) {
        std::filesystem::path path = folder_.filePath(name).toStdString();
        write_random_model(path, options);
        return path;
    }

    static LoadOptions options(const std::filesystem::path& model, DeviceChoice device,
                               std::optional<int> resident = {}) {
        return {.model = model,
                .device = device,
                .resident_layers = resident,
                .vram_budget_bytes = uint64_t{2} << 30,
                .threads = 2,
                .cpu_assist = false};
    }

    /// With room in RAM for so many layers' experts.
    static LoadOptions with_ram_for(LoadOptions load, int layers) {
        const Plan plan = Session(load).feasible_plan(0);
        load.ram_budget_bytes = plan.ram.total_bytes() - plan.ram.weights_bytes /
                                                             plan.layers.size() *
                                                             (plan.layers.size() - layers);
        return load;
    }

    static Floats logits_for(const LoadOptions& load) {
        Session session(load);
        session.load();
        return logits_of(session);
    }

    QTemporaryDir folder_;
    std::filesystem::path experts_ = write(
        "experts.gguf", {.ffn = 96, .architecture = "qwen3moe", .experts = 12, .used_experts = 3});
    std::filesystem::path dense_ = write("dense.gguf", {.layers = 6});
};

}  // namespace spillway::testing
