// A small model that streams, its draft, and requests for them.
#pragma once

#include <QObject>
#include <QTemporaryDir>

#include "engine/runtime/engine_client.h"
#include "runtime/session.h"
#include "support/random_model.h"

namespace spillway::testing {

inline constexpr Sampling greedy{.temperature = 0};
inline constexpr Sampling sampled{.temperature = 0.9F, .seed = 3};
inline constexpr Sampling penalized{.temperature = 0.7F,
                                    .repeat_penalty = 1.3F,
                                    .presence_penalty = 0.4F,
                                    .frequency_penalty = 0.2F,
                                    .seed = 5};
/// A random model repeats itself only if it is paid to.
inline constexpr Sampling repetitive{.frequency_penalty = -2, .seed = 7};

inline Request ask(const Sampling& sampling, int max_tokens = 40) {
    return {.messages = {{"user", "Tell me more"}}, .sampling = sampling, .max_tokens = max_tokens};
}

/// One token for each of the bytes, after a few others.
inline Request continue_bytes(size_t bytes, int max_tokens) {
    std::string text(bytes, 0);
    for (size_t i = 0; i < bytes; ++i) text[i] = static_cast<char>(1 + i * i % 7);
    Request request = ask(repetitive, max_tokens);
    request.raw_prompt = text;
    return request;
}

inline ReplyStats write_reply(
    Session& session, const Request& request, const std::function<void()>& before_pass = [] {}) {
    return session.generate(request, {}, before_pass);
}

class DecodeFixture : public QObject {
protected:
    std::filesystem::path write(const char* name, RandomModelOptions options) {
        std::filesystem::path path = folder_.filePath(name).toStdString();
        options.tied_output = true;
        write_random_model(path, options);
        return path;
    }

    /// Two of six layers stream from RAM.
    [[nodiscard]] LoadOptions options(Speculation speculation = {DraftChoice::Off},
                                      DeviceChoice device = DeviceChoice::Cpu) const {
        return {.model = model_,
                .device = device,
                .resident_layers = 4,
                .vram_budget_bytes = uint64_t{2} << 30,
                .threads = 1,
                .speculation = std::move(speculation),
                .cpu_assist = false};
    }

    /// The model guesses for itself, so that paths are long.
    [[nodiscard]] LoadOptions well_drafted() const {
        return options({.draft_model = model_, .nodes = 24});
    }

    static EngineClient::Reply reply(const LoadOptions& load, const Request& request) {
        EngineClient engine;
        engine.load(load);
        return engine.generate(request);
    }

    QTemporaryDir folder_;
    std::filesystem::path model_ = write("model.gguf", {.layers = 6});
    /// The model's first four layers: often right, often wrong.
    std::filesystem::path draft_ = write("draft.gguf", {.layers = 4});
};

}  // namespace spillway::testing
