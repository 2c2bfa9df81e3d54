// Python's methods. Those that change a value are left out, as in Hugging Face's sandbox.
#include <algorithm>
#include <array>

#include "gguf/input_file.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/strings.h"

namespace spillway::text::jinja {
namespace {

template <Ends Stripped>
Value strip_method(const Call& call) {
    return strip(call.subject.text(), call.get(0, "chars"), Stripped);
}

template <Case Target>
Value case_method(const Call& call) {
    return change_case(call.subject.text(), Target);
}

template <auto Split>
Value split_method(const Call& call) {
    return Split(call.subject.text(), call.get(0, "sep"),
                 call.get(1, "maxsplit", int64_t{-1}).integer());
}

template <Ends End>
Value affix_method(const Call& call) {
    const Value wanted = call.get(0, "");
    const Value part = slice(call.subject, call.get(1, ""), call.get(2, ""), {});
    const std::string& text = part.text().bytes();
    return std::ranges::any_of(
        wanted.is(Kind::List) ? wanted.items() : Items(1, wanted), [&](const Value& affix) {
            const std::string& bytes = affix.text().bytes();
            return End == Ends::Left ? text.starts_with(bytes) : text.ends_with(bytes);
        });
}

template <Ends End>
Value remove_affix_method(const Call& call) {
    if (!affix_method<End>(call).truth()) return call.subject;
    const MarkedText& text = call.subject.text();
    const size_t bytes = call.get(0, "").text().size();
    return text.substr(End == Ends::Left ? bytes : 0, text.size() - bytes);
}

template <auto Split>
Value find_method(const Call& call) {
    const Value& subject = call.subject;
    const Value tail = slice(subject, call.get(1, ""), {}, {});
    const Items parts = Split(tail.text(), call.get(0, "").text(), 1);
    return parts.size() == 1 ? -1 : subject.length() - tail.length() + parts[0].length();
}

Value count_text_method(const Call& call) {
    return int64_t{std::ssize(split(call.subject.text(), call.get(0, "").text(), -1)) - 1};
}

Value replace_method(const Call& call) {
    return replace(call.subject.text(), call.get(0, "").text(), call.get(1, "").text(),
                   call.get(2, "count", int64_t{-1}).integer());
}

Value join_method(const Call& call) {
    return join(call.get(0, "").elements(), call.subject.text());
}

Value splitlines_method(const Call& call) {
    return split_lines(call.subject.text());
}

Value format_method(const Call& call) {
    return format_braces(call.subject.text(), call);
}

Value isdigit_method(const Call& call) {
    return call.subject.truth() && strip(call.subject.text(), "0123456789", Ends::Left).empty();
}

Value isspace_method(const Call& call) {
    return call.subject.truth() && strip(call.subject.text(), {}, Ends::Left).empty();
}

constexpr auto string_methods = std::to_array<Builtin>({
    {"capitalize", case_method<Case::Sentence>},
    {"count", count_text_method},
    {"endswith", affix_method<Ends::Right>},
    {"find", find_method<split>},
    {"format", format_method},
    {"isdigit", isdigit_method},
    {"isspace", isspace_method},
    {"join", join_method},
    {"lower", case_method<Case::Lower>},
    {"lstrip", strip_method<Ends::Left>},
    {"removeprefix", remove_affix_method<Ends::Left>},
    {"removesuffix", remove_affix_method<Ends::Right>},
    {"replace", replace_method},
    {"rfind", find_method<split_from_right>},
    {"rsplit", split_method<split_from_right>},
    {"rstrip", strip_method<Ends::Right>},
    {"split", split_method<split>},
    {"splitlines", splitlines_method},
    {"startswith", affix_method<Ends::Left>},
    {"strip", strip_method<Ends::Both>},
    {"title", case_method<Case::Title>},
    {"upper", case_method<Case::Upper>},
});

Value get_method(const Call& call) {
    const Value* value = call.subject.dict().find(call.get(0, ""));
    return value != nullptr ? *value : call.get(1, "", None{});
}

Value items_method(const Call& call) {
    return call.subject.dict().pairs();
}

Value keys_method(const Call& call) {
    return call.subject.elements();
}

Value values_method(const Call& call) {
    Items values;
    for (const auto& entry : call.subject.dict().entries()) values.push_back(entry.second);
    return values;
}

constexpr auto dict_methods = std::to_array<Builtin>({
    {"get", get_method},
    {"items", items_method},
    {"keys", keys_method},
    {"values", values_method},
});

Value index_method(const Call& call) {
    const Items& items = call.subject.items();
    for (int64_t index = 0; index < std::ssize(items); ++index) {
        if (equal(items[index], call.get(0, ""))) return index;
    }
    throw Error("the item is not in the list");
}

Value count_items_method(const Call& call) {
    const auto matches = [&](const Value& item) { return equal(item, call.get(0, "")); };
    return int64_t{std::ranges::count_if(call.subject.items(), matches)};
}

constexpr auto list_methods =
    std::to_array<Builtin>({{"count", count_items_method}, {"index", index_method}});

}  // namespace

Value call_method(std::string_view name, const Value& subject, const Arguments& arguments,
                  Budget& budget) {
    const Builtin* method = nullptr;
    if (subject.is(Kind::String)) method = find_builtin(string_methods, name);
    if (subject.is(Kind::Dict)) method = find_builtin(dict_methods, name);
    if (subject.is(Kind::List)) method = find_builtin(list_methods, name);
    if (method == nullptr) subject.refuse("a value with the method " + gguf::printable(name));
    return run_builtin(*method, {arguments, subject, budget});
}

}  // namespace spillway::text::jinja
