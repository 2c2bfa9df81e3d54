#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "gguf/input_file.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/strings.h"

namespace spillway::text::jinja {
namespace {

Value default_filter(const Call& call) {
    const bool replaces_false = call.get(1, "boolean").truth();
    const bool replaced = replaces_false ? !call.subject.truth() : call.subject.is(Kind::Undefined);
    return replaced ? call.get(0, "default_value", "") : call.subject;
}

/// An indentation that is given as a string or as a number of spaces.
MarkedText indentation(const Value& width) {
    return width.is(Kind::String) ? width.text() : calculate("*", " ", width).text();
}

/// With the parameters that Hugging Face's chat templates expect, which differ from Jinja's own.
Value tojson_filter(const Call& call) {
    JsonStyle style{.ascii_only = call.get(0, "ensure_ascii").truth(),
                    .sorts_keys = call.get(3, "sort_keys").truth()};
    if (const Value indent = call.get(1, "indent"); !indent.is_absent()) {
        style.indent = indentation(indent);
        style.item_separator = MarkedText(",");
    }
    if (const Value separators = call.get(2, "separators"); !separators.is_absent()) {
        style.item_separator = subscript(separators, int64_t{0}).text();
        style.key_separator = subscript(separators, int64_t{1}).text();
    }
    return to_json(call.subject, style);
}

Value indent_filter(const Call& call) {
    const MarkedText margin = indentation(call.get(0, "width", int64_t{4}));
    const bool indents_first = call.get(1, "first").truth();
    const bool indents_blank = call.get(2, "blank").truth();
    const Items lines = split_lines(calculate("+", call.subject, "\n").text());
    MarkedText result;
    for (const Value& line : lines) {
        const bool is_first = &line == lines.data();
        if (!is_first) result.append("\n");
        if (is_first ? indents_first : indents_blank || line.truth()) result.append(margin);
        result.append(line.text());
    }
    return result;
}

Value escape_filter(const Call& call) {
    return respell(to_text(call.subject), [](char32_t code) -> std::string {
        if (code == '&') return "&amp;";
        if (code == '<') return "&lt;";
        if (code == '>') return "&gt;";
        return code == '"' || code == '\'' ? "&#" + std::to_string(code) + ";" : "";
    });
}

/// A number, or the one that a string spells. Undefined for anything else.
Value as_number(const Value& value) {
    if (value.is_number() || value.is(Kind::Undefined)) return calculate("+", value, int64_t{0});
    if (!value.is(Kind::String)) return {};
    const std::string text = strip(value.text(), {}, Ends::Both).bytes();
    const auto parses_as = [&](auto& number) {
        const char* end = text.data() + text.size();
        const auto result = std::from_chars(&text[text.starts_with('+') ? 1 : 0], end, number);
        return result.ec == std::errc() && result.ptr == end;
    };
    if (int64_t integer = 0; parses_as(integer)) return integer;
    if (double number = 0; parses_as(number)) return number;
    return {};
}

Value int_filter(const Call& call) {
    const Value number = as_number(call.subject);
    return number.is_number() ? truncate(number) : call.get(0, "default", int64_t{0});
}

Value float_filter(const Call& call) {
    const Value number = as_number(call.subject);
    return number.is_number() ? Value(number.number()) : call.get(0, "default", 0.0);
}

Value round_filter(const Call& call) {
    const double unit = std::pow(10.0, call.get(0, "precision", int64_t{0}).number());
    const Value method = call.get(1, "method", "common");
    const double scaled = call.subject.number() * unit;
    if (equal(method, "ceil")) return std::ceil(scaled) / unit;
    if (equal(method, "floor")) return std::floor(scaled) / unit;
    const Value rounded = std::nearbyint(scaled) / unit;
    return call.subject.is_integer() ? truncate(rounded) : rounded;
}

Value abs_filter(const Call& call) {
    return calculate("*", call.subject, int64_t{call.subject.number() < 0 ? -1 : 1});
}

Value replace_filter(const Call& call) {
    const Value count = call.get(2, "count");
    return replace(to_text(call.subject), to_text(call.get(0, "old")), to_text(call.get(1, "new")),
                   count.is_absent() ? -1 : count.integer());
}

Value trim_filter(const Call& call) {
    return strip(to_text(call.subject), call.get(0, "chars"), Ends::Both);
}

Value format_filter(const Call& call) {
    return format_percent(to_text(call.subject), call.positional);
}

Value string_filter(const Call& call) {
    return to_text(call.subject);
}

template <Case Target>
Value case_filter(const Call& call) {
    return change_case(to_text(call.subject), Target);
}

constexpr auto scalar_filters = std::to_array<Builtin>({
    {"abs", abs_filter},
    {"capitalize", case_filter<Case::Sentence>},
    {"d", default_filter},
    {"default", default_filter},
    {"e", escape_filter},
    {"escape", escape_filter},
    {"float", float_filter},
    {"format", format_filter},
    {"indent", indent_filter},
    {"int", int_filter},
    {"lower", case_filter<Case::Lower>},
    {"replace", replace_filter},
    {"round", round_filter},
    {"safe", string_filter},
    {"string", string_filter},
    {"title", case_filter<Case::TitleWords>},
    {"tojson", tojson_filter},
    {"trim", trim_filter},
    {"upper", case_filter<Case::Upper>},
});

}  // namespace

const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name) {
    const auto found = std::ranges::find(table, name, &Builtin::name);
    return found == table.end() ? nullptr : &*found;
}

Value run_builtin(const Builtin& builtin, const Call& call) {
    call.budget.spend_on_reading(call.subject);
    for (const Value& argument : call.positional) call.budget.spend_on_reading(argument);
    for (const auto& entry : call.named.entries()) call.budget.spend_on_reading(entry.second);
    return call.budget.spend_on_making(builtin.function(call));
}

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments,
                   Budget& budget) {
    // Templates ask for the length of the whole chat at every message, so it must cost little.
    if (name == "length" || name == "count") {
        if (subject.is(Kind::String)) budget.spend_on_reading(subject);
        return subject.length();
    }
    const Builtin* filter = find_builtin(scalar_filters, name);
    if (filter == nullptr) filter = find_builtin(sequence_filters(), name);
    if (filter == nullptr) throw Error("there is no filter named " + gguf::printable(name));
    return run_builtin(*filter, {arguments, subject, budget});
}

}  // namespace spillway::text::jinja
