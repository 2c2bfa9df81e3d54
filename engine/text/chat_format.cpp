#include "text/chat_format.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "text/channels.h"
#include "text/utf8.h"

namespace spillway::text {
namespace {

/// Throws unless the template prints the first message of this chat.
void check_prints_first(const ChatTemplate& chat_template, const std::vector<Message>& messages) {
    if (chat_template.render(messages).bytes().find(messages[0].content) == std::string::npos) {
        throw Error("it leaves out the message");
    }
}

ChatTemplate working_template(std::string_view source, const Tokenizer& tokenizer) {
    ChatTemplate chat_template(source, &tokenizer);
    check_prints_first(chat_template, {{"user", "A trial question"}});
    return chat_template;
}

ChatTemplate choose_template(const gguf::Metadata& metadata, const Tokenizer& tokenizer,
                             std::string_view override_source, std::vector<std::string>& warnings) {
    std::string problem = "The model has no chat template";
    try {
        const std::string source = override_source.empty()
                                       ? metadata.string("tokenizer.chat_template").value_or("")
                                       : std::string(override_source);
        if (!source.empty()) return working_template(source, tokenizer);
    } catch (const Error& error) {
        const std::string cause = error.what();
        if (!override_source.empty()) throw Error("Your chat template fails (" + cause + ").");
        problem = "The model's chat template fails (" + cause + ")";
    }
    const FallbackTemplate& fallback = fallback_template(tokenizer.vocabulary());
    warnings.push_back(problem + ", so the " + std::string(fallback.name) + " format is used.");
    return {fallback.source, &tokenizer};
}

/// Some templates refuse a system turn, and others silently leave it out.
bool prints_system_turn(const ChatTemplate& chat_template) {
    try {
        check_prints_first(chat_template, {{"system", "A trial rule"}, {"user", "A question"}});
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// The chat as turns that alternate, the user's first. What the system says becomes the user's
/// words, except at the very start if `keep_system`.
std::vector<Message> fold_turns(const std::vector<Message>& messages, bool keep_system) {
    std::vector<Message> folded;
    for (const Message& message : messages) {
        const bool at_start = folded.empty() || folded.back().role == "system";
        const bool keeps_role =
            message.role == "assistant" || (message.role == "system" && keep_system && at_start);
        const std::string role = keeps_role ? message.role : "user";
        if (at_start && role == "assistant") folded.push_back({"user", ""});
        if (!folded.empty() && folded.back().role == role) {
            folded.back().content += "\n\n" + message.content;
        } else {
            folded.push_back({role, message.content});
        }
    }
    if (folded.empty() || folded.back().role == "system") folded.push_back({"user", ""});
    return folded;
}

size_t content_bytes(std::span<const Message> messages) {
    size_t bytes = 0;
    for (const Message& message : messages) bytes += message.content.size();
    return bytes;
}

}  // namespace

ChatFormat::ChatFormat(const gguf::Metadata& metadata, const Tokenizer& tokenizer,
                       std::string_view override_source)
    : tokenizer_(&tokenizer),
      template_(choose_template(metadata, tokenizer, override_source, warnings_)),
      takes_system_turn_(prints_system_turn(template_)) {}

MarkedText ChatFormat::render(std::vector<Message> messages) const {
    const bool has_system = std::ranges::count(messages, "system", &Message::role) > 0;
    if (has_system && !takes_system_turn_) messages = fold_turns(messages, false);
    for (int attempt = 0;; ++attempt) {
        try {
            return template_.render(messages);
        } catch (const Error& error) {
            if (attempt == 2) {
                throw Error("The chat template cannot format this chat (" +
                            std::string(error.what()) + ").");
            }
            messages = fold_turns(messages, attempt == 0);
        }
    }
}

bool ChatFormat::opens_reasoning() const {
    const std::string prompt = render({{"user", "A trial question"}}).bytes();
    return prompt.substr(0, prompt.find_last_not_of(" \n") + 1).ends_with("<think>");
}

std::vector<Token> ChatFormat::encode(std::span<const Message> system,
                                      std::span<const Message> turns) const {
    // A reply to be continued follows the generation prompt, just as when it was first written.
    const bool continues = !turns.empty() && turns.back().role == "assistant";
    std::vector<Message> messages(system.begin(), system.end());
    messages.insert(messages.end(), turns.begin(), turns.end() - (continues ? 1 : 0));
    const bool uses_channels = has_channels(tokenizer_->vocabulary());
    for (Message& message : messages) {
        if (uses_channels && message.role == "assistant")
            message.content = answer_of(message.content);
    }
    MarkedText text = render(std::move(messages));
    if (continues && uses_channels) {
        append_channels(text, utf8::repair(turns.back().content));
    } else if (continues) {
        text.append(utf8::repair(turns.back().content), MarkedText::Origin::Message);
    }

    std::vector<Token> tokens = tokenizer_->encode_prompt(text);
    if (const auto bos = tokenizer_->bos()) {
        const auto rest = std::ranges::find_if(tokens, [&](Token token) { return token != *bos; });
        const bool wanted = tokenizer_->adds_bos() || rest != tokens.begin();
        tokens.erase(tokens.begin(), rest);
        if (wanted) tokens.insert(tokens.begin(), *bos);
    }
    return tokens;
}

/// Where the kept turns may start: at the first user message past each multiple of a step, and as
/// a last resort at the newest. Steps count from the chat's start, so later turns do not move them.
std::vector<size_t> ChatFormat::cut_points(std::span<const Message> turns, int max_tokens) const {
    constexpr size_t markup_tokens = 5;  // Roughly, for each message.
    const size_t step = std::bit_floor(static_cast<size_t>(std::max(max_tokens / 2, 1)));
    std::vector<size_t> cuts{0};
    size_t position = 0;
    size_t steps_passed = 0;
    size_t newest = 0;
    for (size_t i = 0; i < turns.size(); ++i) {
        if (turns[i].role == "user") {
            if (position / step > steps_passed) cuts.push_back(i);
            steps_passed = position / step;
            newest = i;
        }
        if (i + 1 < turns.size()) {
            position += tokenizer_->encode(turns[i].content).size() + markup_tokens;
        }
    }
    if (cuts.back() != newest) cuts.push_back(newest);
    return cuts;
}

ChatFormat::Prompt ChatFormat::prompt(std::span<const Message> messages, int max_tokens) const {
    if (messages.empty()) throw Error("The chat has no message to reply to.");
    const auto first_turn = std::ranges::find_if(
        messages, [](const Message& message) { return message.role != "system"; });
    const std::span system(messages.begin(), first_turn);
    const std::span turns(first_turn, messages.end());

    std::optional<Prompt> longest_fit;
    const auto is_too_long = [&](size_t cut) {
        // Text that cannot fit by far is not rendered.
        constexpr size_t most_bytes_per_token = 32;
        const auto kept = turns.subspan(cut);
        if (std::cmp_greater(content_bytes(kept) / most_bytes_per_token, max_tokens)) return true;
        try {
            std::vector<Token> tokens = encode(system, kept);
            if (std::ssize(tokens) > max_tokens) return true;
            longest_fit = {std::move(tokens), static_cast<int>(cut)};
            return false;
        } catch (const Error&) {
            // More turns than the template's budget allows. Any other fault comes up again below.
            return true;
        }
    };
    if (!is_too_long(0) && longest_fit) return *longest_fit;

    const std::vector<size_t> cuts = cut_points(turns, max_tokens);
    std::ignore = std::partition_point(cuts.begin() + 1, cuts.end(), is_too_long);
    if (longest_fit) return *longest_fit;

    std::vector<Token> shortest = encode(system, turns.subspan(cuts.back()));
    if (std::ssize(shortest) > max_tokens) {
        throw Error(std::string(system.empty() ? "The message takes "
                                               : "The message and the system prompt take ") +
                    std::to_string(shortest.size()) + " tokens, but the context has room for " +
                    std::to_string(max_tokens) + ". Shorten it, or raise the context size.");
    }
    return {std::move(shortest), static_cast<int>(cuts.back())};
}

}  // namespace spillway::text
