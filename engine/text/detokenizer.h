#pragma once

#include "text/tokenizer.h"

namespace spillway::text {

/// Turns a stream of tokens into whole, valid UTF-8. Control tokens print nothing.
class Detokenizer {
public:
    /// At the start of a text, the space that SentencePiece puts before the first word is dropped.
    Detokenizer(const Tokenizer& tokenizer, bool at_start_of_text);

    /// The characters that this token completes.
    std::string push(Token token);
    /// U+FFFD for the bytes of a character that was never completed.
    std::string finish();

private:
    const Tokenizer* tokenizer_;
    bool drops_space_;
    std::string held_;
};

}  // namespace spillway::text
