// The sample architectures and their heads, and a chat that no drafter may change.
#pragma once

#include <QObject>
#include <QTemporaryDir>

#include "engine/decode/decode_fixture.h"
#include "support/sample_architectures.h"

namespace spillway::testing {

using Floats = std::vector<float>;
using Tokens = std::vector<Token>;

inline Tokens some_tokens(int count) {
    Tokens tokens(count);
    for (int i = 0; i < count; ++i) tokens[i] = (i * 101 + 7) % 512;
    return tokens;
}

inline Floats row_of(Context& context, int row) {
    const std::span<const float> logits = context.logits(row, 1);
    return {logits.begin(), logits.end()};
}

/// A random model repeats itself only if it is paid to.
inline constexpr Sampling repeating{.frequency_penalty = -1, .seed = 3};

/// The prompt of the last reply, and that reply.
inline Tokens text_of(Session& session, const ReplyStats& stats) {
    Tokens text;
    for (const Node& node : session.context().sequence().nodes().first(stats.prompt_tokens))
        text.push_back(node.token);
    text.insert(text.end(), stats.tokens.begin(), stats.tokens.end());
    return text;
}

/// A reply, a turn after it, an edit, a stopped reply, and one to the end of the context.
inline std::vector<Tokens> chat(
    const LoadOptions& load, int& passes, const Sampling& sampling = repeating,
    const std::function<void(const Tokens&, int prompt_tokens)>& check = {}) {
    Session session(load);
    session.load();
    std::vector<Tokens> replies;
    const auto say = [&](const std::string& prompt, std::optional<int> max_tokens) {
        const ReplyStats stats = write_reply(
            session, {.raw_prompt = prompt, .sampling = sampling, .max_tokens = max_tokens});
        if (check) check(text_of(session, stats), stats.prompt_tokens);
        passes += stats.passes;
        replies.push_back(stats.tokens);
    };
    say("ba de fi go", 30);
    say("ba de fi go hu ja ke", 12);
    say("ba de lo", 12);
    std::stop_source stop;
    session.generate({.raw_prompt = "ba de mu"}, stop.get_token(), [&, count = 0]() mutable {
        if (++count == 4) stop.request_stop();
    });
    say("ba de mu na", std::nullopt);
    return replies;
}

/// For `chat`, whose last reply then soon reaches the end of the context.
inline LoadOptions without_guesses(const std::filesystem::path& model) {
    return {.model = model,
            .device = DeviceChoice::Cpu,
            .vram_budget_bytes = 1 << 30,
            .context_tokens = 80,
            .threads = 1,
            .speculation = {DraftChoice::Off}};
}

/// Of the shape that the sample tapping heads were made for.
inline gguf::Writer tapped_model(const char* architecture) {
    return random_model({.width = 64, .ffn = 96, .head_size = 32, .architecture = architecture});
}

class DraftingFixture : public QObject {
protected:
    std::filesystem::path write(const std::string& name, const gguf::Writer& model) {
        std::filesystem::path path = folder_->path().toStdString() + "/" + name;
        model.write(path);
        return path;
    }

    LoadOptions with_head(const gguf::Writer& head, DeviceChoice device = DeviceChoice::Cpu) {
        return {.model = write("model.gguf", tapping_.at("target")),
                .device = device,
                .speculation = {.draft_model = write("head.gguf", head)}};
    }

    static std::string warnings_of(const LoadOptions& load) {
        std::string all;
        for (const std::string& warning : Session(load).warnings()) all += warning;
        return all;
    }

    const Samples samples_ = sample_architectures();
    const Samples heads_ = sample_draft_heads();
    const Samples tapping_ = sample_tapping_heads();
    std::optional<QTemporaryDir> folder_;
};

}  // namespace spillway::testing
