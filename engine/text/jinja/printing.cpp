#include "text/jinja/printing.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "text/jinja/operators.h"
#include "text/jinja/strings.h"

namespace spillway::text::jinja {
namespace {

std::string float_text(double number) {
    if (std::isnan(number)) return "nan";
    const double size = std::abs(number);
    const bool is_fixed = size == 0 || (size >= 1e-4 && size < 1e16);
    const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
    std::array<char, 32> digits{};
    const std::string text(digits.data(),
                           std::to_chars(digits.begin(), digits.end(), number, format).ptr);
    return is_fixed && text.find('.') == std::string::npos ? text + ".0" : text;
}

std::string hex_escape(char letter, char32_t code, int digits) {
    std::string text{'\\', letter};
    while (digits-- > 0) text += "0123456789abcdef"[(code >> (4 * digits)) & 0xfU];
    return text;
}

/// The escapes that Python and JSON share; empty for any other character.
std::string short_escape(char32_t code, char quote) {
    if (code == '\n') return "\\n";
    if (code == '\r') return "\\r";
    if (code == '\t') return "\\t";
    if (code == '\\' || code == static_cast<char32_t>(quote))
        return {'\\', static_cast<char>(code)};
    return {};
}

std::string python_escape(char32_t code, char quote) {
    if (std::string escape = short_escape(code, quote); !escape.empty()) return escape;
    const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
    const bool is_visible = category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS;
    if (is_visible || code == ' ') return {};
    if (code < 0x100) return hex_escape('x', code, 2);
    return code < 0x10000 ? hex_escape('u', code, 4) : hex_escape('U', code, 8);
}

std::string json_escape(char32_t code, bool ascii_only) {
    if (std::string escape = short_escape(code, '"'); !escape.empty()) return escape;
    if (code == '\b') return "\\b";
    if (code == '\f') return "\\f";
    if (code >= ' ' && (code < 0x7f || !ascii_only)) return {};
    if (code < 0x10000) return hex_escape('u', code, 4);
    return hex_escape('u', 0xd7c0 + (code >> 10), 4) + hex_escape('u', 0xdc00 + (code & 0x3ffU), 4);
}

/// Python's repr().
void append_repr(MarkedText& out, const Value& value) {
    if (value.is(Kind::String)) {
        const auto has = [&](char mark) {
            return value.text().bytes().find(mark) != std::string::npos;
        };
        const std::string quote = has('\'') && !has('"') ? "\"" : "'";
        out.append(quote);
        out.append(
            respell(value.text(), [&](char32_t code) { return python_escape(code, quote[0]); }));
        out.append(quote);
    } else if (value.is(Kind::List)) {
        out.append(value.is_tuple() ? "(" : "[");
        for (const Value& item : value.items()) {
            if (&item != value.items().data()) out.append(", ");
            append_repr(out, item);
        }
        if (value.is_tuple() && value.length() == 1) out.append(",");
        out.append(value.is_tuple() ? ")" : "]");
    } else if (value.is(Kind::Dict)) {
        out.append("{");
        for (const Dict::Entry& entry : value.dict().entries()) {
            if (&entry != value.dict().entries().data()) out.append(", ");
            append_repr(out, entry.first);
            out.append(": ");
            append_repr(out, entry.second);
        }
        out.append("}");
    } else {
        out.append(value.is(Kind::Undefined) ? MarkedText("Undefined") : to_text(value));
    }
}

class JsonPrinter {
public:
    JsonPrinter(const JsonStyle& style, MarkedText& out) : style_(style), out_(out) {}

    void print(const Value& value, int depth) {
        if (value.is(Kind::String)) {
            const auto escape = [&](char32_t code) { return json_escape(code, style_.ascii_only); };
            out_.append("\"");
            out_.append(respell(value.text(), escape));
            out_.append("\"");
        } else if (value.is(Kind::List) || value.is(Kind::Dict)) {
            print_container(value, depth);
        } else if (value.is(Kind::None)) {
            out_.append("null");
        } else if (value.is(Kind::Boolean)) {
            out_.append(value.truth() ? "true" : "false");
        } else if (value.is_number()) {
            out_.append(to_text(value));
        } else {
            value.refuse("a value that JSON has");
        }
    }

private:
    void print_container(const Value& value, int depth) {
        const bool is_object = value.is(Kind::Dict);
        Items items = is_object ? value.dict().pairs() : value.items();
        if (is_object && style_.sorts_keys) std::ranges::stable_sort(items, less);
        out_.append(is_object ? "{" : "[");
        for (const Value& item : items) {
            if (&item != items.data()) out_.append(style_.item_separator);
            break_line(depth + 1);
            if (is_object) {
                const Value& key = item.items()[0];
                print(key.is(Kind::String) ? key : Value(to_json(key, {})), depth + 1);
                out_.append(style_.key_separator);
            }
            print(is_object ? item.items()[1] : item, depth + 1);
        }
        if (!items.empty()) break_line(depth);
        out_.append(is_object ? "}" : "]");
    }

    void break_line(int depth) {
        if (!style_.indent) return;
        out_.append("\n");
        for (int i = 0; i < depth; ++i) out_.append(*style_.indent);
    }

    const JsonStyle& style_;
    MarkedText& out_;
};

}  // namespace

MarkedText to_text(const Value& value) {
    switch (value.kind()) {
        case Kind::Undefined:
            return {};
        case Kind::None:
            return MarkedText("None");
        case Kind::Boolean:
            return MarkedText(value.truth() ? "True" : "False");
        case Kind::Integer:
            return MarkedText(std::to_string(value.integer()));
        case Kind::Float:
            return MarkedText(float_text(value.number()));
        case Kind::String:
            return value.text();
        case Kind::Namespace:
            return MarkedText("<Namespace>");
        case Kind::Function:
            return MarkedText("<Function>");
        default:
            MarkedText text;
            append_repr(text, value);
            return text;
    }
}

MarkedText to_json(const Value& value, const JsonStyle& style) {
    MarkedText text;
    JsonPrinter(style, text).print(value, 0);
    return text;
}

MarkedText format_percent(const MarkedText& pattern, const Items& values) {
    const std::string& bytes = pattern.bytes();
    MarkedText result;
    auto next = values.begin();
    size_t at = 0;
    for (size_t mark = 0; (mark = bytes.find('%', at)) != std::string::npos; at = mark + 2) {
        result.append(pattern.substr(at, mark - at));
        const char letter = bytes[mark + 1];
        if (letter == '%') {
            result.append(pattern.substr(mark, 1));
        } else if (next == values.end()) {
            throw Error("a format has too few values");
        } else if (letter == 's') {
            result.append(to_text(*next++));
        } else if (letter == 'r') {
            append_repr(result, *next++);
        } else if (letter == 'd') {
            result.append(to_text(truncate(*next++)));
        } else {
            throw Error("only %s, %r and %d can be formatted");
        }
    }
    if (next != values.end()) throw Error("a format has too many values");
    result.append(pattern.substr(at));
    return result;
}

MarkedText format_braces(const MarkedText& pattern, const Arguments& arguments) {
    const std::string& bytes = pattern.bytes();
    MarkedText result;
    size_t next = 0;
    size_t at = 0;
    for (size_t mark = 0; (mark = bytes.find_first_of("{}", at)) != std::string::npos;) {
        const bool is_doubled = bytes[mark + 1] == bytes[mark];
        result.append(pattern.substr(at, mark - at + (is_doubled ? 1 : 0)));
        const size_t close = is_doubled ? mark + 1 : bytes.find('}', mark);
        if (close == std::string::npos || close == mark) throw Error("a format has a lone brace");
        at = close + 1;
        if (is_doubled) continue;

        const std::string name = bytes.substr(mark + 1, close - mark - 1);
        size_t position = name.empty() ? next++ : std::string::npos;
        if (name.find_first_not_of("0123456789") == std::string::npos) {
            std::from_chars(name.data(), name.data() + name.size(), position);
        }
        if (position >= arguments.positional.size() && arguments.named.find_name(name) == nullptr) {
            throw Error("a format has a field with no value");
        }
        result.append(to_text(arguments.get(position, name)));
    }
    result.append(pattern.substr(at));
    return result;
}

}  // namespace spillway::text::jinja
