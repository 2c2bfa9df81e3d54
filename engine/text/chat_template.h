#pragma once

#include <memory>
#include <span>

#include "text/tokenizer.h"

namespace spillway::text {

namespace jinja {
struct Statement;
class Value;
}  // namespace jinja

/// A Jinja chat template, with the variables that such templates expect. Failures are Errors that
/// give the line and the cause.
class ChatTemplate {
public:
    /// Without a tokenizer, BOS is "<s>" and EOS "</s>".
    ChatTemplate(std::string_view source, const Tokenizer* tokenizer);

    /// The chat, followed by the start of the assistant's turn.
    [[nodiscard]] MarkedText render(std::span<const Message> messages) const;
    /// The same for a list of mappings, which may hold more than a role and a text.
    [[nodiscard]] MarkedText render(const jinja::Value& messages) const;

private:
    std::shared_ptr<const std::vector<jinja::Statement>> program_;
    std::string bos_ = "<s>";
    std::string eos_ = "</s>";
};

/// A template for a model that has no usable one.
struct FallbackTemplate {
    std::string_view name;
    std::string_view marker;  ///< A control token that shows the model was trained on this format.
    std::string_view source;
};

const FallbackTemplate& fallback_template(const Vocabulary& vocabulary);

}  // namespace spillway::text
