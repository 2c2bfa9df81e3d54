#include "reasoning.h"

#include <algorithm>
#include <utility>

namespace spillway {
namespace {

constexpr std::string_view white_space = " \t\r\n";

size_t leading_space(std::string_view text) {
    return std::min(text.find_first_not_of(white_space), text.size());
}

std::string_view without_trailing_space(std::string_view text) {
    return text.substr(0, text.find_last_not_of(white_space) + 1);
}

}  // namespace

ReplyText ReasoningSplitter::push(std::string_view text) {
    held_ += text;
    ReplyText parts;
    if (state_ == State::Undecided) decide();
    if (state_ == State::Reasoning) parts.reasoning = take_reasoning();
    if (state_ == State::Content) {
        skip_space();
        parts.content = std::exchange(held_, {});
    }
    return parts;
}

ReplyText ReasoningSplitter::finish() {
    if (state_ == State::Reasoning)
        return {.reasoning = std::string(without_trailing_space(held_))};
    return {.content = held_};
}

void ReasoningSplitter::decide() {
    const size_t space = leading_space(held_);
    const std::string_view start = std::string_view(held_).substr(space);
    if (start.starts_with(think_opening)) {
        held_.erase(0, space + think_opening.size());
        state_ = State::Reasoning;
        skips_space_ = true;
    } else if (!think_opening.starts_with(start)) {
        state_ = State::Content;
    }
}

std::string ReasoningSplitter::take_reasoning() {
    skip_space();
    const std::string_view held = held_;
    if (const size_t tag = held.find(think_closing); tag != std::string_view::npos) {
        std::string reasoning(without_trailing_space(held.substr(0, tag)));
        held_.erase(0, tag + think_closing.size());
        state_ = State::Content;
        skips_space_ = true;
        return reasoning;
    }
    const size_t bracket = held.rfind('<');
    const bool tag_begun =
        bracket != std::string_view::npos && think_closing.starts_with(held.substr(bracket));
    std::string reasoning(without_trailing_space(tag_begun ? held.substr(0, bracket) : held));
    held_.erase(0, reasoning.size());
    return reasoning;
}

void ReasoningSplitter::skip_space() {
    if (!skips_space_) return;
    held_.erase(0, leading_space(held_));
    skips_space_ = held_.empty();
}

}  // namespace spillway
