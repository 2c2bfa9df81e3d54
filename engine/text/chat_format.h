#pragma once

#include "text/chat_template.h"

namespace spillway::text {

/// Turns a chat into the tokens of a prompt. The tokenizer must outlive it, and stay where it is.
class ChatFormat {
public:
    /// Uses `override_source` if it is not empty, and throws if that does not work. A template of
    /// the file's that does not work gives way to a fallback, with a warning.
    ChatFormat(const gguf::Metadata& metadata, const Tokenizer& tokenizer,
               std::string_view override_source);

    struct Prompt {
        std::vector<Token> tokens;
        int dropped_messages = 0;  ///< The oldest, after the system prompt.
    };

    /// The prompt for the assistant's next turn, or to continue its last one if that ends the chat.
    ///
    /// Old turns are dropped to fit `max_tokens`. The cut moves in large steps, so that a growing
    /// chat mostly keeps the start of its prompt, and with it the KV cache.
    [[nodiscard]] Prompt prompt(std::span<const Message> messages, int max_tokens) const;

    /// Whether a prompt ends inside <think>.
    [[nodiscard]] bool opens_reasoning() const;
    [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

private:
    [[nodiscard]] MarkedText render(std::vector<Message> messages) const;
    [[nodiscard]] std::vector<Token> encode(std::span<const Message> system,
                                            std::span<const Message> turns) const;
    [[nodiscard]] std::vector<size_t> cut_points(std::span<const Message> turns,
                                                 int max_tokens) const;

    const Tokenizer* tokenizer_;
    std::vector<std::string> warnings_;
    ChatTemplate template_;
    bool takes_system_turn_;
};

}  // namespace spillway::text
