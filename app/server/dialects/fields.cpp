#include "server/dialects/fields.h"

#include <charconv>
#include <limits>
#include <sstream>

#include "spillway/json_shape.h"

namespace spillway::server {
namespace {

void check_shape(std::string_view body) {
    const auto refuse = [](const char* why) { throw ApiError(400, "invalid_json", why); };
    const JsonShape shape(body);
    if (shape.is_too_deep) refuse("The body is nested too deeply.");
    if (shape.most_keys > 1024) refuse("An object has over 1,024 keys.");
    if (shape.values > 500'000) refuse("The body has over 500,000 values.");
}

template <class Target, class Number>
void read_number(const Json& body, const char* name, Target& target, Number least, Number most) {
    const Json& value = field(body, name);
    if (value.is_null()) return;
    constexpr bool whole = std::is_integral_v<Number>;
    if (!(whole ? value.is_number_integer() : value.is_number()) || value.get<double>() < least ||
        value.get<double>() > most) {
        std::ostringstream wanted;
        wanted << (whole ? "a whole number from " : "a number from ") << least << " to " << most;
        reject(name, wanted.str());
    }
    target = value.get<std::conditional_t<whole, int, float>>();
}

void read_sampling(const Json& body, SamplingChoices& sampling) {
    read_number(body, "temperature", sampling.temperature, 0.0, 2.0);
    read_number(body, "top_p", sampling.top_p, 0.0, 1.0);
    read_number(body, "min_p", sampling.min_p, 0.0, 1.0);
    read_number(body, "top_k", sampling.top_k, -1, std::numeric_limits<int>::max());
    if (sampling.top_k == -1) sampling.top_k = 0;  // Some clients turn it off with -1.
    read_number(body, "presence_penalty", sampling.presence_penalty, -2.0, 2.0);
    read_number(body, "frequency_penalty", sampling.frequency_penalty, -2.0, 2.0);
    read_number(body, "repeat_penalty", sampling.repeat_penalty, 0.01, 100.0);
    if (const Json& seed = field(body, "seed"); !seed.is_null()) {
        if (!seed.is_number_integer()) reject("seed", "a whole number");
        sampling.seed = seed.dump() == "-1" ? std::nullopt : std::optional(seed.get<uint64_t>());
    }
}

/// The two variables that the engine knows go through it, so that it can adapt them.
void read_template_variables(Json variables, Request& request) {
    if (variables.is_null()) return;
    if (!variables.is_object()) reject("chat_template_kwargs", "an object");
    if (const auto thinks = read_flag(variables, "enable_thinking"))
        request.chat.thinking = *thinks ? Thinking::On : Thinking::Off;
    read_effort(variables, "reasoning_effort", request);
    variables.erase("enable_thinking");
    variables.erase("reasoning_effort");
    request.chat.template_variables = to_text(variables);
}

}  // namespace

std::string to_text(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string typed_event(const Json& event) {
    return "event: " + read_string(event, "type") + "\ndata: " + to_text(event) + "\n\n";
}

Json parse_object(std::string_view body) {
    check_shape(body);
    std::string cause;
    try {
        if (Json object = Json::parse(body); object.is_object()) return object;
    } catch (const Json::exception& error) {
        // Without the library's own tag, and without the input, which may be long.
        const std::string_view what = error.what();
        const size_t start = what.find("] ") + 1;
        cause = ";" + std::string(what.substr(
                          start, std::min(what.find("; last read"), start + 200) - start));
    }
    throw ApiError(400, "invalid_json", "The body must be a JSON object, in UTF-8" + cause + ".");
}

void reject(const std::string& name, const std::string& wanted) {
    throw ApiError(400, "invalid_value", "'" + name + "' must be " + wanted + ".", name);
}

void lack(const std::string& name, const std::string& feature) {
    throw ApiError(400, "unsupported_parameter", "Spillway does not support " + feature + ".",
                   name);
}

void refuse_feature(const Json& body, const char* name, const char* feature, const Json& harmless) {
    const Json& value = field(body, name);
    if (!value.empty() && value != harmless) lack(name, feature);
}

const Json& field(const Json& object, const char* name) {
    static const Json absent;
    const auto found = object.find(name);
    return found == object.end() ? absent : *found;
}

std::string read_string(const Json& object, const char* name) {
    const Json& value = field(object, name);
    if (!value.is_null() && !value.is_string()) reject(name, "a string");
    return value.is_null() ? "" : value.get<std::string>();
}

std::optional<bool> read_flag(const Json& object, const char* name) {
    const Json& value = field(object, name);
    if (value.is_null()) return std::nullopt;
    if (!value.is_boolean()) reject(name, "true or false");
    return value.get<bool>();
}

const Json& read_list(const Json& object, const char* name) {
    const Json& value = field(object, name);
    if (!value.is_null() && !value.is_array()) reject(name, "an array");
    return value;
}

std::string read_text(const Json& content, const std::string& name) {
    constexpr const char* wanted = "a string or an array of text parts";
    if (content.is_string()) return content.get<std::string>();
    if (!content.is_null() && !content.is_array()) reject(name, wanted);
    std::string text;
    for (const Json& part : content) {
        const std::string type = read_string(part, "type");
        if (!type.empty() && !type.ends_with("text"))
            lack(name, "parts of the type '" + type + "' there");
        if (!field(part, "text").is_string()) reject(name, wanted);
        text += (text.empty() ? "" : "\n") + read_string(part, "text");
    }
    return text;
}

std::string read_role(const Json& message, const std::string& name) {
    const Json& role = field(message, "role");
    if (role == "system" || role == "developer") return "system";
    if (role != "user" && role != "assistant")
        reject(name + ".role", "system, developer, user or assistant");
    return role.get<std::string>();
}

ApiRequest read_common(const Json& body, const ApiRequest& defaults) {
    ApiRequest asked = defaults;
    asked.stream = read_flag(body, "stream").value_or(false);
    if (field(body, "model").is_string()) asked.model = read_string(body, "model");
    read_sampling(body, asked.sampling);
    read_template_variables(field(body, "chat_template_kwargs"), asked.request);
    return asked;
}

void read_token_limit(const Json& body, const char* name, Request& request) {
    read_number(body, name, request.max_tokens, -1, std::numeric_limits<int>::max());
    if (request.max_tokens == -1) request.max_tokens.reset();
}

void read_logit_bias(const Json& body, Request& request) {
    constexpr double largest = 100;
    const Json& biases = field(body, "logit_bias");
    if (biases.empty()) return;
    const auto fail = [] {
        reject("logit_bias", "an object from token ids to numbers from -100 to 100");
    };
    if (!biases.is_object()) fail();
    for (const auto& entry : biases.items()) {
        const std::string& id = entry.key();
        const Json& bias = entry.value();
        Token token = 0;
        const auto [end, error] = std::from_chars(id.data(), id.data() + id.size(), token);
        if (error != std::errc() || end != id.data() + id.size()) fail();
        if (!bias.is_number() || std::abs(bias.get<double>()) > largest) fail();
        request.logit_bias.push_back({token, bias.get<float>()});
    }
}

void read_logprobs(const Json& body, Request& request) {
    constexpr int most = 20;
    int top = 0;
    read_number(body, "top_logprobs", top, 0, most);
    if (read_flag(body, "logprobs").value_or(false)) {
        request.top_logprobs = top;
    } else if (top > 0) {
        reject("logprobs", "true where 'top_logprobs' is given");
    }
}

void read_stops(const Json& body, const char* name, Request& request) {
    constexpr size_t max_stops = 64;
    constexpr size_t max_stop_bytes = 1024;
    const Json& stops = field(body, name);
    if (stops.is_null()) return;
    const auto fail = [&] { reject(name, "a string or up to 64, each of up to 1024 bytes"); };
    if (stops.is_object() || stops.size() > max_stops) fail();
    request.stop_strings.clear();
    for (const Json& stop : stops) {  // A lone value iterates as itself.
        if (!stop.is_string() || stop.get_ref<const std::string&>().size() > max_stop_bytes) fail();
        request.stop_strings.push_back(stop.get<std::string>());
    }
}

void read_effort(const Json& object, const char* name, Request& request) {
    const Json& effort = field(object, name);
    if (!effort.is_null() && effort != "default" && effort != "auto")
        request.chat.effort = read_string(object, name);
}

void read_format(const Json& object, const char* name, Request& request) {
    const Json& format = field(object, name);
    if (format.empty()) return;
    const std::string type = read_string(format, "type");
    const Json& schema =
        field(format.contains("json_schema") ? format["json_schema"] : format, "schema");
    if (type == "text") {
        request.json_schema.clear();
    } else if (type == "json_object" && schema.is_null()) {
        request.json_schema = R"({"type": "object"})";
    } else if (type.starts_with("json_") && !schema.is_null()) {
        request.json_schema = to_text(schema);
    } else {
        reject(name, "of the type text, json_object, or json_schema with a schema");
    }
}

void set_messages(std::vector<Message> messages, Request& request) {
    if (!messages.empty() && messages[0].role == "system") request.messages.clear();
    std::ranges::move(messages, std::back_inserter(request.messages));
}

Tool read_tool(const Json& function, const char* schema_name) {
    const Json& schema = field(function, schema_name);
    const std::string name = read_string(function, "name");
    if (name.empty()) reject("tools", "functions that each have a name");
    if (!schema.is_null() && !schema.is_object()) reject(schema_name, "a JSON Schema");
    return {name, read_string(function, "description"), schema.empty() ? "" : to_text(schema),
            read_flag(function, "strict").value_or(false)};
}

void choose_tools(const std::string& mode, const std::string& name, Request& request) {
    std::vector<Tool>& tools = request.chat.tools;
    if (mode == "none") return tools.clear();
    if (mode == "auto") return;
    if (mode != "required") reject("tool_choice", "auto, none, required or a tool");
    if (!name.empty()) std::erase_if(tools, [&](const Tool& tool) { return tool.name != name; });
    if (tools.empty()) reject("tool_choice", "met by one of 'tools'");
    request.chat.must_call_tool = true;
}

void read_tool_choice(const Json& body, ApiRequest& asked) {
    const Json& choice = field(body, "tool_choice");
    if (choice.is_object()) {
        const std::string name =
            read_string(choice.contains("function") ? choice["function"] : choice, "name");
        if (name.empty()) lack("tool_choice", "a choice other than one function");
        choose_tools("required", name, asked.request);
    } else if (!choice.is_null()) {
        choose_tools(read_string(body, "tool_choice"), {}, asked.request);
    }
    asked.single_call = !read_flag(body, "parallel_tool_calls").value_or(true);
}

}  // namespace spillway::server
