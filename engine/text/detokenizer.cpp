#include "text/detokenizer.h"

#include <utility>

#include "text/utf8.h"

namespace spillway::text {

Detokenizer::Detokenizer(const Tokenizer& tokenizer, bool at_start_of_text)
    : tokenizer_(&tokenizer), drops_space_(at_start_of_text && tokenizer.adds_space()) {}

std::string Detokenizer::push(Token token) {
    std::string_view piece = tokenizer_->piece(token);
    if (piece.empty()) return {};
    if (std::exchange(drops_space_, false) && piece.front() == ' ') piece.remove_prefix(1);
    held_ += piece;
    const size_t whole = held_.size() - utf8::unfinished_bytes(held_);
    std::string text = utf8::repair(std::string_view(held_).substr(0, whole));
    held_.erase(0, whole);
    return text;
}

std::string Detokenizer::finish() {
    return utf8::repair(std::exchange(held_, {}));
}

}  // namespace spillway::text
