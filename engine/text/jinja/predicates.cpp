// Jinja's tests: the words that follow "is".
#include <algorithm>
#include <array>

#include "gguf/input_file.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/strings.h"

namespace spillway::text::jinja {
namespace {

constexpr auto kind_predicates = std::to_array<std::pair<std::string_view, Kind>>({
    {"boolean", Kind::Boolean},
    {"callable", Kind::Function},
    {"float", Kind::Float},
    {"integer", Kind::Integer},
    {"mapping", Kind::Dict},
    {"none", Kind::None},
    {"string", Kind::String},
    {"undefined", Kind::Undefined},
});

/// An operator, then its other names.
constexpr auto comparison_predicates = std::to_array<std::array<std::string_view, 3>>({
    {"==", "eq", "equalto"},
    {"!=", "ne"},
    {"<", "lt", "lessthan"},
    {"<=", "le"},
    {">", "gt", "greaterthan"},
    {">=", "ge"},
    {"in"},
});

std::optional<bool> test_kind(std::string_view name, const Value& subject) {
    for (const auto& [kind_name, kind] : kind_predicates) {
        if (name == kind_name) return subject.is(kind);
    }
    if (name == "defined") return !subject.is(Kind::Undefined);
    if (name == "number") return subject.is_number();
    if (name == "true" || name == "false") {
        return subject.is(Kind::Boolean) && subject.truth() == (name == "true");
    }
    if (name == "iterable" || name == "sequence") {
        return subject.is(Kind::String) || subject.is(Kind::List) || subject.is(Kind::Dict) ||
               subject.is(Kind::Undefined);
    }
    return std::nullopt;
}

bool is_all_in_case(const Value& subject, Case wanted, Case other) {
    const MarkedText text = to_text(subject);
    return change_case(text, wanted).bytes() == text.bytes() &&
           change_case(text, other).bytes() != text.bytes();
}

}  // namespace

bool apply_predicate(std::string_view name, const Value& subject, const Arguments& arguments,
                     Budget& budget) {
    if (const auto result = test_kind(name, subject)) return *result;

    const Value other = arguments.get(0, "");
    budget.spend_on_reading(subject);
    budget.spend_on_reading(other);
    for (const auto& names : comparison_predicates) {
        if (!name.empty() && std::ranges::count(names, name) > 0) {
            return compare(names[0], subject, other);
        }
    }
    if (name == "sameas") return subject.kind() == other.kind() && equal(subject, other);
    if (name == "divisibleby") return !calculate("%", subject, other).truth();
    if (name == "even") return !calculate("%", subject, int64_t{2}).truth();
    if (name == "odd") return equal(calculate("%", subject, int64_t{2}), int64_t{1});
    if (name == "lower") return is_all_in_case(subject, Case::Lower, Case::Upper);
    if (name == "upper") return is_all_in_case(subject, Case::Upper, Case::Lower);
    throw Error("there is no test named " + gguf::printable(name));
}

}  // namespace spillway::text::jinja
