#include "text/chat_template.h"

#include <array>

#include "text/jinja/parser.h"
#include "text/jinja/renderer.h"
#include "text/utf8.h"

namespace spillway::text {
namespace {

constexpr auto fallbacks = std::to_array<FallbackTemplate>({
    {"ChatML", "<|im_start|>",
     "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
     "{{ '<|im_start|>assistant\n' }}"},
    {"Llama 3", "<|start_header_id|>",
     "{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n"
     "{{ m.content | trim }}<|eot_id|>{% endfor %}"
     "{{ '<|start_header_id|>assistant<|end_header_id|>\n\n' }}"},
    {"Gemma", "<start_of_turn>",
     "{% for m in messages if m.role != 'system' %}"
     "<start_of_turn>{{ 'user' if m.role == 'user' else 'model' }}\n"
     "{{ m.content | trim }}<end_of_turn>\n{% endfor %}{{ '<start_of_turn>model\n' }}"},
    {"[INST]", "",
     "{% for m in messages if m.role != 'system' %}{% if m.role == 'user' %}"
     "[INST] {{ m.content | trim }} [/INST]"
     "{% else %}{{ ' ' ~ m.content | trim ~ eos_token }}{% endif %}{% endfor %}"},
});

jinja::Value message_value(const Message& message) {
    using enum MarkedText::Origin;
    // Templates build control tokens from the role, as in '<|' + role + '|>'.
    const bool usual_role = message.role == "system" || message.role == "user" ||
                            message.role == "assistant" || message.role == "tool";
    jinja::Dict fields;
    fields.set("role", MarkedText(utf8::repair(message.role), usual_role ? Template : Message));
    fields.set("content", MarkedText(utf8::repair(message.content), Message));
    return fields;
}

}  // namespace

ChatTemplate::ChatTemplate(std::string_view source, const Tokenizer* tokenizer)
    : program_(std::make_shared<jinja::Body>(jinja::parse(source))) {
    if (tokenizer == nullptr) return;
    const auto text_of = [&](std::optional<Token> token) {
        return token ? utf8::repair(tokenizer->vocabulary().text(*token)) : "";
    };
    bos_ = text_of(tokenizer->bos());
    eos_ = text_of(tokenizer->eos());
}

MarkedText ChatTemplate::render(std::span<const Message> messages) const {
    jinja::Items items;
    for (const Message& message : messages) items.push_back(message_value(message));
    return render(jinja::Value(std::move(items)));
}

MarkedText ChatTemplate::render(const jinja::Value& messages) const {
    jinja::Dict variables;
    variables.set("messages", messages);
    variables.set("add_generation_prompt", true);
    variables.set("bos_token", MarkedText(bos_));
    variables.set("eos_token", MarkedText(eos_));
    return jinja::render(*program_, variables);
}

const FallbackTemplate& fallback_template(const Vocabulary& vocabulary) {
    for (const FallbackTemplate& fallback : fallbacks) {
        if (vocabulary.find_control(fallback.marker)) return fallback;
    }
    return fallbacks.back();
}

}  // namespace spillway::text
