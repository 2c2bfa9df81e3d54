// Where a model's reasoning ends and its answer begins, for the window and the API alike.
#pragma once

#include <string>
#include <string_view>

namespace spillway {

constexpr std::string_view think_opening = "<think>";
constexpr std::string_view think_closing = "</think>";

struct ReplyText {
    std::string reasoning;
    std::string content;

    ReplyText& operator+=(const ReplyText& more) {
        reasoning += more.reasoning;
        content += more.content;
        return *this;
    }
};

/// Parts a reply, as it streams, into what stands in <think> at its start and what follows. The
/// tags and the white space around them are dropped. The result does not depend on how the text
/// is cut.
class ReasoningSplitter {
public:
    enum class State {
        Content,    ///< The reply continues some text, and tags mean nothing.
        Undecided,  ///< The reply may open with the tag.
        Reasoning,  ///< The prompt ended with the tag.
    };

    explicit ReasoningSplitter(State start)
        : state_(start), skips_space_(start == State::Reasoning) {}

    /// Holds back what may be the start of a tag.
    ReplyText push(std::string_view text);
    ReplyText finish();
    [[nodiscard]] bool in_reasoning() const { return state_ == State::Reasoning; }

private:
    void decide();
    std::string take_reasoning();
    void skip_space();

    State state_;
    bool skips_space_;
    std::string held_;
};

}  // namespace spillway
