#pragma once

#include <functional>

#include "decode/context.h"
#include "text/chat_format.h"
#include "text/tokenizer.h"

namespace spillway {

/// All of these must be set.
struct GenerationHooks {
    Control prompt;  ///< Its stop ends the reply too. Progress is in tokens.
    std::function<void(std::string)> on_text;
    std::function<void()> on_token;
    /// The moment at which weights may move.
    std::function<void()> before_pass;
};

/// Writes one reply, reusing whatever start of the prompt the context already holds.
ReplyStats generate(Context& context, const text::Tokenizer& tokenizer,
                    const text::ChatFormat& format, const Request& request,
                    const GenerationHooks& hooks);

}  // namespace spillway
