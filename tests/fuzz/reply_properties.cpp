#include "fuzz/reply_properties.h"

#include <nlohmann/json.hpp>

#include <random>

#include "spillway/error.h"
#include "support/reply_pieces.h"
#include "text/grammar/argument_matcher.h"
#include "text/reply/reply_parser.h"
#include "text/utf8.h"

namespace spillway::testing {
namespace {

using text::CallSyntax;

void demand(bool holds, const char* property, const std::string& written = {}) {
    if (!holds) throw std::logic_error(property + (' ' + written));
}

/// What a model that draws at random might write, or nothing if that does not end soon. It likes
/// to close what is open.
std::optional<std::string> written_under(text::ArgumentMatcher matcher, std::mt19937& random) {
    using enum text::ValueMatcher::Step;
    constexpr size_t longest = 300;
    const auto closers =
        std::to_array<std::string>({"\"", "]", "}", "<|\"|>", "\n</parameter>", "</arg_value>"});
    std::vector<std::string> pieces;
    for (int byte = 0; byte < 256; ++byte) pieces.emplace_back(1, static_cast<char>(byte));
    for (std::string written; written.size() < longest;) {
        const size_t first = random();
        bool has_grown = false;
        for (size_t tried = 0; tried <= pieces.size() && !has_grown; ++tried) {
            const std::string& piece = tried == 0 ? closers[first % closers.size()]
                                                  : pieces[(first + 37 * tried) % pieces.size()];
            text::ArgumentMatcher trial = matcher;
            auto step = Open;
            size_t taken = 0;
            while (step == Open && taken < piece.size()) step = trial.push(piece[taken++]);
            if (step == Closed) return written + piece.substr(0, taken);
            if (step == Past) return written + piece.substr(0, taken - 1);
            has_grown = step == Open && trial.can_pause();
            if (has_grown) matcher = trial;
            if (has_grown) written += piece;
        }
        if (!has_grown) break;  // A pattern may have a dead end.
    }
    return std::nullopt;
}

void check_calls(const Tool& tool, std::mt19937& random) {
    const std::pair<CallSyntax, std::string> starts[] = {{CallSyntax::NamedJson, "f "},
                                                         {CallSyntax::Xml, "<function=f>"},
                                                         {CallSyntax::KeysValues, "f"},
                                                         {CallSyntax::Gemma, "call:f"}};
    for (const auto& [syntax, start] : starts) {
        const text::ArgumentRule rule(tool, syntax);
        const auto written = written_under(text::ArgumentMatcher(rule), random);
        if (!written || !rule.is_by_name) continue;
        const size_t closer_bytes = syntax == CallSyntax::KeysValues ? rule.marks.closer.size() : 0;
        const std::string body = start + std::string(text::trim(*written));
        demand(text::read_calls(syntax, body.substr(0, body.size() - closer_bytes), {&tool, 1})
                       .size() == 1,
               "a call that may be written is read back:", body);
    }
}

}  // namespace

int check_reply(std::string_view reply) {
    const std::string whole = text::utf8::repair(reply);  // As the detokenizer gives it.
    const Tool tool{"f", "", R"({"properties": {"x": {"type": "string"}}})"};
    int calls = 0;
    for (const char* signature :
         {"<|tool_call>", "<|call|>", "[ARGS]", "[TOOL_CALLS]", "<|tool_call|>", "<TOOLCALL>",
          "<|start_header_id|>ipython", "<arg_key>", "<parameter=", "<tool_call>", "none"}) {
        const text::ReplyStart start{.call_format = text::find_call_format(signature),
                                     .tools = {tool}};
        const std::vector<Part> parts = parts_of(start, whole, whole.size());
        for (const size_t piece_bytes : {1, 7})
            demand(parts_of(start, whole, piece_bytes) == parts, "cuts change no part:", whole);
        for (const Part& part : parts) {
            demand(text::utf8::repair(part.content) == part.content, "a part is valid UTF-8");
            if (part.kind != Part::Kind::ToolCall) continue;
            demand(nlohmann::json::parse(part.content).is_object(), "arguments are an object");
            ++calls;
        }
    }
    return calls;
}

bool check_schema(std::string_view schema) {
    std::mt19937 random(std::hash<std::string_view>()(schema));
    try {
        const text::Schema whole(schema);
        const Tool tool{"f", "", std::string(schema)};
        text::ArgumentRule as_one(tool, CallSyntax::Json);
        as_one.is_by_name = false;
        if (const auto value = written_under(text::ArgumentMatcher(as_one), random))
            demand(nlohmann::json::accept(*value), "what may be written is JSON:", *value);
        check_calls(tool, random);
        return true;
    } catch (const Error&) {
        return false;
    }
}

}  // namespace spillway::testing
