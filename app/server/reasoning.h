#pragma once

#include <string>
#include <string_view>

namespace spillway::server {

struct ReplyText {
    std::string reasoning;
    std::string content;
};

/// Parts a reply, as it streams, into what stands in <think> at its start and what follows. The
/// tags and the white space around them are dropped. The result does not depend on how the text
/// is cut.
class ReasoningSplitter {
public:
    enum class Start {
        Content,    ///< The reply continues some text, and tags mean nothing.
        Undecided,  ///< The reply may open with the tag.
        Reasoning,  ///< The prompt ended with the tag.
    };

    explicit ReasoningSplitter(Start start)
        : state_(start), skips_space_(start == Start::Reasoning) {}

    /// Holds back what may be the start of a tag.
    ReplyText push(std::string_view text);
    ReplyText finish();

private:
    void decide();
    std::string take_reasoning();
    void skip_space();

    Start state_;
    bool skips_space_;
    std::string held_;
};

}  // namespace spillway::server
