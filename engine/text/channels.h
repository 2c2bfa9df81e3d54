// gpt-oss writes its reasoning and its answer as messages on two channels, each behind a header:
//
//     <|channel|>analysis<|message|>…<|end|><|start|>assistant<|channel|>final<|message|>…
//
// Spillway shows them as it does any other model's: <think>…</think>…
#pragma once

#include "text/tokenizer.h"

namespace spillway::text {

bool has_channels(const Vocabulary& vocabulary);

/// An earlier reply without its reasoning, which the model is not shown again.
std::string answer_of(std::string_view reply);

/// Adds the start of a reply to a prompt that ends with the assistant's name.
void append_channels(MarkedText& prompt, std::string_view reply);

class ChannelReader {
public:
    /// `prompt` says where the reply starts: in a header, or within a message that it continues.
    ChannelReader(const Tokenizer& tokenizer, std::span<const Token> prompt);

    /// What to show for a token of a header or a message's end. Nothing for any other.
    std::optional<std::string> push(Token token);

private:
    const Tokenizer& tokenizer_;
    std::optional<std::string> header_;
    bool reasoning_ = false;
};

}  // namespace spillway::text
