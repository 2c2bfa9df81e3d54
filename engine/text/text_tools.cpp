// The parts of spillway/tools.h that need no weights.
#include <nlohmann/json.hpp>

#include "gguf/gguf_file.h"
#include "spillway/tools.h"
#include "text/chat_template.h"
#include "text/jinja/value.h"
#include "text/utf8.h"

namespace spillway {
namespace {

namespace jinja = text::jinja;
using OrderedJson = nlohmann::ordered_json;

jinja::Value to_value(const OrderedJson& json, int depth) {
    if (depth > jinja::max_value_depth) throw Error("The messages are nested too deeply.");
    if (json.is_string()) return text::MarkedText(json.get_ref<const std::string&>());
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number_integer()) return json.get<int64_t>();
    if (json.is_number()) return json.get<double>();
    if (json.is_array()) {
        jinja::Items items;
        for (const OrderedJson& item : json) items.push_back(to_value(item, depth + 1));
        return items;
    }
    if (json.is_object()) {
        jinja::Dict fields;
        for (const auto& field : json.items()) {
            fields.set(text::MarkedText(field.key()), to_value(field.value(), depth + 1));
        }
        return fields;
    }
    return jinja::None{};
}

jinja::Value parse_messages(std::string_view messages_json) {
    OrderedJson json;
    try {
        json = OrderedJson::parse(text::utf8::repair(messages_json));
    } catch (const OrderedJson::exception& error) {
        const std::string cause = error.what();  // After an id in brackets.
        throw Error("The messages are not valid JSON: " + cause.substr(cause.find(' ') + 1) + ".");
    }
    const auto is_message = [](const OrderedJson& item) {
        return item.contains("role") && (item.contains("content") || item.contains("tool_calls"));
    };
    if (!json.is_array() || !std::all_of(json.begin(), json.end(), is_message)) {
        throw Error(
            R"(The messages must be a JSON array like [{"role": "user", "content": "Hi"}].)");
    }
    return to_value(json, 0);
}

}  // namespace

std::vector<Token> tokenize(const std::filesystem::path& model, std::string_view text,
                            bool add_bos) {
    const text::Tokenizer tokenizer(gguf::read_metadata(model));
    std::vector<Token> tokens = tokenizer.encode(text);
    if (const auto bos = tokenizer.bos(); bos && add_bos && tokenizer.adds_bos()) {
        tokens.insert(tokens.begin(), *bos);
    }
    return tokens;
}

std::string render_chat_template(const std::optional<std::filesystem::path>& model,
                                 std::string_view source, std::string_view messages_json) {
    const jinja::Value messages = parse_messages(messages_json);
    std::optional<text::Tokenizer> tokenizer;
    std::string chosen(source);
    if (model) {
        const gguf::Metadata metadata = gguf::read_metadata(*model);
        tokenizer.emplace(metadata);
        if (chosen.empty()) chosen = metadata.string("tokenizer.chat_template").value_or("");
        if (chosen.empty()) chosen = text::fallback_template(tokenizer->vocabulary()).source;
    }
    if (chosen.empty()) throw Error("The chat template is empty.");
    try {
        const text::ChatTemplate chat_template(chosen, tokenizer ? &*tokenizer : nullptr);
        return chat_template.render(messages).bytes();
    } catch (const Error& error) {
        throw Error("The chat template fails (" + std::string(error.what()) + ").");
    }
}

}  // namespace spillway
