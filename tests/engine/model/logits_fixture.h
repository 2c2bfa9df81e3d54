// A file for a small model, and ways to read its logits.
#pragma once

#include <QTemporaryDir>
#include <QTest>

#include "runtime/session.h"
#include "support/compare.h"
#include "support/devices.h"
#include "support/sample_architectures.h"

namespace spillway::testing {

using Floats = std::vector<float>;

inline std::vector<Token> some_tokens(int count) {
    std::vector<Token> tokens(count);
    for (int i = 0; i < count; ++i) tokens[i] = (i * 101 + 7) % 512;
    return tokens;
}

inline void append_logits(Context& context, int rows, Floats& all) {
    for (int row = 0; row < rows; ++row) {
        const std::span<const float> logits = context.logits(row);
        all.insert(all.end(), logits.begin(), logits.end());
    }
}

/// Reads the tokens in passes of the given sizes, the last of which repeats.
inline Floats logits_of(Context& context, std::span<const Token> tokens,
                        const std::vector<size_t>& passes) {
    Floats logits;
    for (size_t pass = 0; !tokens.empty(); ++pass) {
        const size_t count = std::min(tokens.size(), passes[std::min(pass, passes.size() - 1)]);
        context.extend(tokens.first(count), {count == 1 ? Phase::Decode : Phase::Prefill});
        append_logits(context, static_cast<int>(count), logits);
        tokens = tokens.subspan(count);
    }
    return logits;
}

class LogitsFixture : public QObject {
protected:
    const RandomModelOptions small_{
        .layers = 2, .width = 64, .ffn = 172, .head_size = 16, .type = quant::F32::type};
    QTemporaryDir folder_;
    std::filesystem::path path_ = folder_.filePath("model.gguf").toStdString();
};

}  // namespace spillway::testing
