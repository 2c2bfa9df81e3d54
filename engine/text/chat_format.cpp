#include "text/chat_format.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "text/reply_opening.h"
#include "text/utf8.h"

namespace spillway::text {
namespace {

ChatTemplate working_template(std::string_view source, const Tokenizer& tokenizer) {
    ChatTemplate chat_template(source, &tokenizer);
    const Turn question{"user", "A trial question"};
    const auto prints_it = [&] {
        return chat_template.render({&question, 1}).bytes().find(question.content) !=
               std::string::npos;
    };
    if (!prints_it()) chat_template.take_parts();
    if (!prints_it()) throw Error("it leaves out the message");
    return chat_template;
}

bool writes_pictures(const ChatTemplate& chat_template, std::string_view placeholder) {
    const Turn question{"user", picture_mark(0) + "A trial question"};
    try {
        return chat_template.render({&question, 1}).bytes().find(placeholder) != std::string::npos;
    } catch (const Error&) {
        return false;
    }
}

std::vector<int> pictures_in(std::span<const Turn> turns) {
    std::vector<int> indices;
    for (const Turn& turn : turns) {
        for (const auto& [words, picture] : split_at_pictures(turn.content)) {
            if (picture) indices.push_back(*picture);
        }
    }
    return indices;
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

size_t content_bytes(std::span<const Turn> turns) {
    size_t bytes = 0;
    for (const Turn& turn : turns) bytes += turn.content.size();
    return bytes;
}

/// One BOS if the model expects it or the text starts with any.
std::vector<Token> with_one_bos(const Tokenizer& tokenizer, std::vector<Token> tokens) {
    const auto bos = tokenizer.bos();
    if (!bos) return tokens;
    const auto rest = std::ranges::find_if(tokens, [&](Token token) { return token != *bos; });
    const bool wanted = tokenizer.adds_bos() || rest != tokens.begin() || tokens.empty();
    tokens.erase(tokens.begin(), rest);
    if (wanted) tokens.insert(tokens.begin(), *bos);
    return tokens;
}

}  // namespace

ChatFormat::ChatFormat(const gguf::Metadata& metadata, const Tokenizer& tokenizer,
                       std::string_view override_source)
    : tokenizer_(&tokenizer),
      template_(choose_template(metadata, tokenizer, override_source, warnings_)),
      traits_(template_, tokenizer.vocabulary()) {}

MarkedText ChatFormat::render(std::vector<Turn> turns, const ChatControls& controls,
                              std::string_view placeholder) const {
    if (!traits_.takes_tools) spell_out_tools(turns, controls.tools);
    if (traits_.printed_calls == 1) turns = one_call_a_turn(turns);
    if (traits_.call_format->needs_short_ids) shorten_call_ids(turns);
    const bool has_system = std::ranges::count(turns, "system", &Turn::role) > 0;
    if (has_system && !traits_.takes_system_turn) turns = fold_turns(turns, false);

    const ChatControls adapted = traits_.adapt(controls);
    if (!placeholder.empty() && writes_pictures(template_, placeholder)) placeholder = {};
    const TurnStyle style{traits_.printed_calls == 0 ? traits_.call_format : nullptr, placeholder};
    for (int attempt = 0;; ++attempt) {
        try {
            return template_.render(turns, adapted, style);
        } catch (const Error& error) {
            if (attempt == 2) {
                throw Error("The chat template cannot format this chat (" +
                            std::string(error.what()) + ").");
            }
            turns = fold_turns(turns, attempt == 0);
        }
    }
}

bool ChatFormat::opens_reasoning() const {
    return fresh_reply(render({{"user", "A trial question"}}, {})).reasoning == &think_tags;
}

Prompt ChatFormat::encode(std::vector<Turn> turns, const Message& last,
                          const ChatControls& controls, const ChatPictures& pictures) const {
    // A reply to be continued follows the generation prompt, just as when it was first written.
    const bool continues = turns.back().role == "assistant" && turns.back().calls.empty();
    if (continues) turns.pop_back();
    std::vector<int> shown = pictures_in(turns);
    MarkedText text = render(std::move(turns), controls, pictures.placeholder);

    ReplyStart reply = fresh_reply(text);
    if (continues) {
        reply = has_channels(tokenizer_->vocabulary())
                    ? continue_channels(text, last)
                    : continue_reply(text, last, *traits_.reasoning_format);
    } else if (controls.must_call_tool) {
        reply = begin_call(text, *traits_.call_format, controls.tools);
    }
    if (traits_.knows_reasoning &&
        !trim_end(text.bytes()).ends_with(traits_.reasoning_format->closer()))
        reply.may_reason = traits_.reasoning_format;
    if (!controls.tools.empty()) reply.call_format = traits_.call_format;
    reply.tools = controls.tools;
    return {.tokens = with_one_bos(*tokenizer_, pictures.encode(*tokenizer_, text, shown)),
            .reply = std::move(reply),
            .starts_text = !continues && !controls.must_call_tool,
            .pictures = std::move(shown)};
}

/// Where the kept turns may start: at the first user message past each multiple of a step, and as
/// a last resort at the newest. Steps count from the chat's start, so later turns do not move them.
std::vector<size_t> ChatFormat::cut_points(std::span<const Turn> turns, int max_tokens,
                                           const ChatPictures& pictures) const {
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
            for (const int picture : pictures_in(turns.subspan(i, 1))) {
                for (const auto& run : pictures.all[picture].runs) position += run.tokens.size();
            }
        }
    }
    if (cuts.back() != newest) cuts.push_back(newest);
    return cuts;
}

Prompt ChatFormat::prompt(std::span<const Message> messages, int max_tokens,
                          const ChatControls& controls, int reply_tokens,
                          const ChatPictures& pictures) const {
    if (messages.empty()) throw Error("The chat has no message to reply to.");
    if (controls.must_call_tool && controls.tools.empty())
        throw Error("The reply must call a tool, but there is none.");
    const std::vector<Turn> all = turns_of(messages, traits_.history_format);
    if (pictures_in(all).size() > pictures.all.size())
        throw Error("The model cannot see pictures.");
    const auto first_turn =
        std::ranges::find_if(all, [](const Turn& turn) { return turn.role != "system"; });
    const std::span turns(first_turn, all.end());
    const auto from = [&](size_t cut) {
        std::vector<Turn> kept(all.begin(), first_turn);
        std::ranges::copy(turns.subspan(cut), std::back_inserter(kept));
        Prompt made = encode(std::move(kept), messages.back(), controls, pictures);
        if (cut > 0) made.dropped_messages = turns[cut].message - turns[0].message;
        return made;
    };

    int room = max_tokens;
    std::optional<Prompt> longest_fit;
    const auto is_too_long = [&](size_t cut) {
        // Text that cannot fit by far is not rendered.
        constexpr size_t most_bytes_per_token = 32;
        if (std::cmp_greater(content_bytes(turns.subspan(cut)) / most_bytes_per_token, room))
            return true;
        try {
            Prompt made = from(cut);
            if (std::ssize(made.tokens) > room) return true;
            longest_fit = std::move(made);
            return false;
        } catch (const Error&) {
            // More turns than the template's budget allows. Any other fault comes up again below.
            return true;
        }
    };
    if (!is_too_long(0) && longest_fit) return *longest_fit;

    room -= reply_tokens;
    const std::vector<size_t> cuts = cut_points(turns, room, pictures);
    std::ignore = std::partition_point(cuts.begin() + 1, cuts.end(), is_too_long);
    if (longest_fit) return *longest_fit;

    Prompt shortest = from(cuts.back());
    if (std::ssize(shortest.tokens) > max_tokens) {
        throw Error(std::string(first_turn == all.begin()
                                    ? "The message takes "
                                    : "The message and the system prompt take ") +
                    std::to_string(shortest.tokens.size()) +
                    " tokens, but the context has room for " + std::to_string(max_tokens) +
                    ". Shorten it, or use a longer context if the model has one.");
    }
    return shortest;
}

Prompt raw_prompt(const Tokenizer& tokenizer, std::string_view text, bool has_control_tokens) {
    std::vector<Token> tokens = has_control_tokens
                                    ? tokenizer.encode_prompt(MarkedText(utf8::repair(text)))
                                    : tokenizer.encode(text);
    return {.tokens = with_one_bos(tokenizer, std::move(tokens)), .starts_text = text.empty()};
}

}  // namespace spillway::text
