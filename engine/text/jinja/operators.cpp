#include "text/jinja/operators.h"

#include <algorithm>
#include <cmath>

#include "text/jinja/printing.h"
#include "text/jinja/strings.h"
#include "text/utf8.h"

namespace spillway::text::jinja {
namespace {

bool equal_dicts(const Dict& left, const Dict& right) {
    return left.entries().size() == right.entries().size() &&
           std::ranges::all_of(left.entries(), [&](const Dict::Entry& entry) {
               const Value* other = right.find(entry.first);
               return other != nullptr && equal(entry.second, *other);
           });
}

int64_t integer_product(int64_t left, int64_t right) {
    int64_t result = 0;
    if (__builtin_mul_overflow(left, right, &result)) throw Error("an integer is too large");
    return result;
}

int64_t integer_power(int64_t base, int64_t exponent) {
    int64_t result = 1;
    for (; exponent > 0; exponent /= 2) {
        if (exponent % 2 == 1) result = integer_product(result, base);
        if (exponent > 1) base = integer_product(base, base);
    }
    return result;
}

int64_t calculate_integers(std::string_view symbol, int64_t left, int64_t right) {
    if (symbol == "*") return integer_product(left, right);
    if (symbol == "**") return integer_power(left, right);
    if (symbol == "+" || symbol == "-") {
        int64_t result = 0;
        const bool overflows = symbol == "+" ? __builtin_add_overflow(left, right, &result)
                                             : __builtin_sub_overflow(left, right, &result);
        if (overflows) throw Error("an integer is too large");
        return result;
    }
    if (right == -1) return symbol == "%" ? 0 : integer_product(left, -1);
    // Python rounds a quotient down, where C++ rounds it towards zero.
    const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
    if (symbol == "%") return left % right + (rounded_up ? right : 0);
    return left / right - (rounded_up ? 1 : 0);
}

double calculate_floats(std::string_view symbol, double left, double right) {
    if (symbol == "+") return left + right;
    if (symbol == "-") return left - right;
    if (symbol == "*") return left * right;
    if (symbol == "/") return left / right;
    if (symbol == "**") return std::pow(left, right);
    if (symbol == "//") return std::floor(left / right);
    const double remainder = std::fmod(left, right);
    return remainder != 0 && (remainder < 0) != (right < 0) ? remainder + right : remainder;
}

Value concatenate(const Value& left, const Value& right) {
    if (left.is(Kind::String)) {
        MarkedText text = left.text();
        text.append(right.text());
        return text;
    }
    Items items = left.items();
    items.insert(items.end(), right.items().begin(), right.items().end());
    return {std::move(items), left.is_tuple()};
}

Value repeat(const Value& sequence, int64_t count) {
    const int64_t length = sequence.length();
    if (length == 0) return sequence;
    if (count > static_cast<int64_t>(max_list_items) / length)
        throw Error("a repetition is too long");
    MarkedText text;
    Items items;
    for (int64_t i = 0; i < count; ++i) {
        if (sequence.is(Kind::String)) {
            text.append(sequence.text());
        } else {
            items.insert(items.end(), sequence.items().begin(), sequence.items().end());
        }
    }
    return sequence.is(Kind::String) ? Value(text) : Value(items, sequence.is_tuple());
}

bool is_sequence(const Value& value) {
    return value.is(Kind::String) || value.is(Kind::List);
}

/// The characters [first, end) of a string.
MarkedText characters_between(const MarkedText& text, int64_t first, int64_t end) {
    const auto advance = [&](size_t at, int64_t characters) {
        for (; characters > 0; --characters) {
            while (utf8::is_continuation(text.bytes()[++at])) continue;
        }
        return at;
    };
    const size_t start = advance(0, first);
    return text.substr(start, advance(start, end - first) - start);
}

}  // namespace

bool equal(const Value& left, const Value& right) {
    if (left.is_integer() && right.is_integer()) return left.integer() == right.integer();
    if (left.is_number() && right.is_number()) return left.number() == right.number();
    if (left.kind() != right.kind() || left.is_tuple() != right.is_tuple()) return false;
    if (left.is(Kind::String)) return left.text().bytes() == right.text().bytes();
    if (left.is(Kind::List)) return std::ranges::equal(left.items(), right.items(), equal);
    if (left.is(Kind::Dict)) return equal_dicts(left.dict(), right.dict());
    if (left.is(Kind::Namespace)) return &left.fields() == &right.fields();
    return left.is_absent() || &left.function() == &right.function();
}

bool less(const Value& left, const Value& right) {
    if (left.is(Kind::String)) return left.text().bytes() < right.text().bytes();
    if (left.is(Kind::List)) {
        const auto [mine, theirs] = std::ranges::mismatch(left.items(), right.items(), equal);
        return theirs != right.items().end() &&
               (mine == left.items().end() || less(*mine, *theirs));
    }
    if (left.is_integer() && right.is_integer()) return left.integer() < right.integer();
    if (std::isnan(left.number()) || std::isnan(right.number())) throw Error("NaN has no order");
    return left.number() < right.number();
}

bool contains(const Value& container, const Value& item) {
    if (container.is(Kind::Undefined)) return false;
    if (container.is(Kind::Dict)) return container.dict().find(item) != nullptr;
    if (container.is(Kind::String)) {
        return find_text(container.text().bytes(), item.text().bytes()) != std::string::npos;
    }
    return std::ranges::any_of(container.items(),
                               [&](const Value& other) { return equal(item, other); });
}

bool compare(std::string_view symbol, const Value& left, const Value& right) {
    if (symbol == "==") return equal(left, right);
    if (symbol == "!=") return !equal(left, right);
    if (symbol == "<") return less(left, right);
    if (symbol == ">=") return !less(left, right);
    if (symbol == ">") return std::invoke(less, right, left);
    if (symbol == "<=") return !std::invoke(less, right, left);
    return contains(right, left) == (symbol == "in");
}

Value calculate(std::string_view symbol, const Value& left, const Value& right) {
    if (symbol == "~") return concatenate(to_text(left), to_text(right));
    if (symbol == "+" && is_sequence(left)) return concatenate(left, right);
    if (symbol == "*" && is_sequence(left)) return repeat(left, right.integer());
    if (symbol == "*" && is_sequence(right)) return repeat(right, left.integer());
    if (symbol == "%" && left.is(Kind::String)) {
        return format_percent(left.text(), right.is_tuple() ? right.items() : Items(1, right));
    }
    const double first = left.number();
    const double second = right.number();
    if (second == 0 && (symbol[0] == '/' || symbol == "%")) throw Error("division by zero");
    const bool is_whole = symbol != "/" && (symbol != "**" || second >= 0);
    if (left.is_integer() && right.is_integer() && is_whole) {
        return calculate_integers(symbol, left.integer(), right.integer());
    }
    return calculate_floats(symbol, first, second);
}

Value truncate(const Value& number) {
    if (number.is_integer()) return number.integer();
    if (!(std::abs(number.number()) < 0x1p63)) throw Error("an integer is too large");
    return static_cast<int64_t>(number.number());
}

Value subscript(const Value& container, const Value& key) {
    if (container.is(Kind::Undefined)) container.refuse("a container");
    if (container.is(Kind::Dict) || container.is(Kind::Namespace)) {
        const Dict& dict = container.is(Kind::Dict) ? container.dict() : container.fields();
        const Value* value = dict.find(key);
        return value != nullptr ? *value : Value();
    }
    if (!is_sequence(container) || !key.is_integer()) return {};
    const int64_t length = container.length();
    const int64_t index = key.integer() < 0 ? key.integer() + length : key.integer();
    if (index < 0 || index >= length) return {};
    if (container.is(Kind::List)) return container.items()[index];
    return characters_between(container.text(), index, index + 1);
}

Value slice(const Value& sequence, const Value& start, const Value& stop, const Value& step) {
    if (!is_sequence(sequence)) sequence.refuse("a list or a string");
    const int64_t length = sequence.length();
    const int64_t stride =
        step.is_absent() ? 1 : std::clamp(step.integer(), -length - 1, length + 1);
    if (stride == 0) throw Error("a slice's step is zero");
    const int64_t lowest = stride > 0 ? 0 : -1;
    const int64_t highest = lowest + length;
    const auto bound = [&](const Value& given, int64_t otherwise) {
        if (given.is_absent()) return otherwise;
        return std::clamp(given.integer() + (given.integer() < 0 ? length : 0), lowest, highest);
    };
    const int64_t first = bound(start, stride > 0 ? lowest : highest);
    const int64_t end = bound(stop, stride > 0 ? highest : lowest);
    if (sequence.is(Kind::String) && stride == 1) {
        return characters_between(sequence.text(), first, end);
    }

    const Value list = sequence.is(Kind::List) ? sequence : Value(sequence.elements());
    Items picked;
    for (int64_t at = first; stride > 0 ? at < end : at > end; at += stride) {
        picked.push_back(list.items()[at]);
    }
    if (sequence.is(Kind::String)) return join(picked, {});
    return {std::move(picked), sequence.is_tuple()};
}

}  // namespace spillway::text::jinja
