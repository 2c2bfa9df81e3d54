// A model with a template and no weights, for tests of prompts and of how replies are read.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "support/reply_pieces.h"
#include "support/small_vocabularies.h"
#include "text/chat_format.h"
#include "text/grammar/reply_grammar.h"

namespace spillway::testing {

using Chat = std::vector<Message>;
using Strings = std::vector<std::string>;

inline constexpr const char* turns =
    "{% for m in messages %}({{ m.role }}:{{ m.reasoning_content }}|{{ m.content }}){% endfor %}";

/// JSON is written with single quotes, since moc misreads raw strings.
inline std::string json(std::string text) {
    std::ranges::replace(text, '\'', '"');
    return text;
}

/// Such as "R(Hm) T(Yes) C(f{})". The keys of arguments are sorted.
inline std::string shown(const std::vector<Part>& parts) {
    std::string all;
    for (const Part& part : parts) {
        const bool is_call = part.kind == Part::Kind::ToolCall;
        all += all.empty() ? "" : " ";
        all += "TRC"[static_cast<int>(part.kind)] + ('(' + part.name);
        all += (is_call ? nlohmann::json::parse(part.content).dump() : part.content) + ')';
    }
    return all;
}

/// The parts of a reply, if they are the same for pieces of every size.
inline std::string parsed(const text::ReplyStart& start, std::string_view reply) {
    std::set<std::string> results;
    for (size_t step = 1; step <= reply.size(); ++step)
        results.insert(shown(parts_of(start, reply, step)));
    return results.size() == 1 ? *results.begin() : "(depends on the cuts)";
}

/// A model whose tokens are bytes and these control tokens, of which the second ends a turn.
struct Model {
    static gguf::Metadata describe(Strings controls) {
        controls.insert(controls.begin(), {"<s>", "</s>"});
        gguf::Metadata metadata = small_vocabulary(false, {}, controls);
        metadata.set("tokenizer.ggml.add_space_prefix", false);
        metadata.set("tokenizer.ggml.add_bos_token", false);
        return metadata;
    }

    explicit Model(const std::string& source, const Strings& controls = {})
        : tokenizer(describe(controls)), format(describe(controls), tokenizer, source) {}

    [[nodiscard]] text::Prompt prompt(const Chat& chat, const ChatControls& controls = {}) const {
        return format.prompt(chat, 99'999, controls);
    }
    [[nodiscard]] std::string spelled(const Chat& chat, const ChatControls& controls = {}) const {
        std::string all;
        for (const Token token : prompt(chat, controls).tokens)
            all += tokenizer.vocabulary().text(token);
        return all;
    }

    struct Reading {
        std::string text;
        std::string parts;
    };
    /// What a client gets if the model writes `reply`, which ends its turn or is cut short.
    [[nodiscard]] Reading read(const text::Prompt& start, const std::string& reply,
                               const Strings& stops = {}) const {
        Reading reading;
        std::vector<Part> parts;
        text::ReplyReader reader(tokenizer, start, stops, [&](const auto& text, const auto& more) {
            reading.text += text.empty() ? "(empty)" : text;
            append_parts(parts, more);
        });
        for (const Token token : tokenizer.encode_prompt(text::MarkedText(reply))) {
            if (tokenizer.ends_turn(token) || !reader.stop_string().empty()) break;
            reader.push(token);
        }
        reader.finish(true);
        reading.parts = shown(parts);
        return reading;
    }

    /// Whether the grammar allows every token of `reply`, and then the end of the turn.
    [[nodiscard]] bool may_write(text::Grammar&& grammar, const text::Prompt& start,
                                 const std::string& reply) const {
        return allows(std::move(grammar), start, json(reply) + "</s>");
    }
    [[nodiscard]] bool allows(text::Grammar&& grammar, const text::Prompt& start,
                              const std::string& reply) const {
        std::vector<Token> all = start.tokens;
        for (const Token token : tokenizer.encode_prompt(text::MarkedText(reply))) {
            grammar.follow(all);
            if (!grammar.allows(token)) return false;
            all.push_back(token);
        }
        return true;
    }

    text::Tokenizer tokenizer;
    text::ChatFormat format;
};

inline const Strings harmony{"<|start|>",  "<|end|>",  "<|channel|>",  "<|message|>",
                             "<|return|>", "<|call|>", "<|constrain|>"};
inline const Chat question{{"user", "q"}};

inline const std::vector<Tool> tools{
    {"write", "Saves a file",
     json("{'type': 'object', 'properties': {'code': {'type': 'string'}, 'lines': {'type': "
          "'integer'}, 'path': {'type': 'string'}, 'safe': {'type': 'boolean'}, 'tags': {'type': "
          "'array', 'items': {'type': 'string'}}, 'where': {'type': 'object'}}}")},
    {"clock", "Tells the time"}};

}  // namespace spillway::testing
