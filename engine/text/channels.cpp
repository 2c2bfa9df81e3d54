#include "text/channels.h"

#include <utility>

namespace spillway::text {
namespace {

constexpr std::string_view reasoning_start = "<think>";
constexpr std::string_view reasoning_end = "</think>";

}  // namespace

bool has_channels(const Vocabulary& vocabulary) {
    const auto has = [&](std::string_view text) {
        return vocabulary.find_control(text) || vocabulary.find(text);
    };
    return has("<|channel|>") && has("<|message|>");
}

std::string answer_of(std::string_view reply) {
    if (!reply.starts_with(reasoning_start)) return std::string(reply);
    const size_t end = reply.find(reasoning_end);
    return end == std::string_view::npos ? ""
                                         : std::string(reply.substr(end + reasoning_end.size()));
}

void append_channels(MarkedText& prompt, std::string_view reply) {
    using Origin = MarkedText::Origin;
    if (reply.empty()) return;
    if (reply.starts_with(reasoning_start)) {
        const std::string_view rest = reply.substr(reasoning_start.size());
        const size_t end = rest.find(reasoning_end);
        prompt.append("<|channel|>analysis<|message|>", Origin::Template);
        prompt.append(rest.substr(0, end), Origin::Message);
        if (end == std::string_view::npos) return;
        prompt.append("<|end|><|start|>assistant", Origin::Template);
    }
    prompt.append("<|channel|>final<|message|>", Origin::Template);
    prompt.append(answer_of(reply), Origin::Message);
}

ChannelReader::ChannelReader(const Tokenizer& tokenizer, std::span<const Token> prompt)
    : tokenizer_(tokenizer) {
    for (const Token token : prompt) push(token);
}

std::optional<std::string> ChannelReader::push(Token token) {
    const std::string& text = tokenizer_.vocabulary().text(token);
    if (text == "<|start|>" || text == "<|channel|>" || text == "<|end|>") {
        header_.emplace();
        const bool closes = text == "<|end|>" && std::exchange(reasoning_, false);
        return std::string(closes ? reasoning_end : "");
    }
    if (!header_) return std::nullopt;
    if (text != "<|message|>") {
        *header_ += text;
        return "";
    }
    reasoning_ = header_->starts_with("analysis");
    header_.reset();
    return std::string(reasoning_ ? reasoning_start : "");
}

}  // namespace spillway::text
