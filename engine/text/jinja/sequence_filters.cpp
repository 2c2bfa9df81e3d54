#include <algorithm>
#include <array>
#include <charconv>

#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/strings.h"

namespace spillway::text::jinja {
namespace {

Items subject_elements(const Call& call) {
    return call.budget.spend_on_making(call.subject.elements()).items();
}

/// Follows a path such as "function.name" or "parts.0". An absent path gives the item itself.
Value follow(const Call& call, Value item, const Value& path) {
    if (path.is_absent()) return item;
    if (!path.is(Kind::String)) return subscript(item, path);
    call.budget.spend_steps(path.text().size());
    for (const Value& part : split(path.text(), ".", -1)) {
        const std::string& name = part.text().bytes();
        int64_t index = 0;
        const char* end = name.data() + name.size();
        const bool is_index = std::from_chars(name.data(), end, index).ptr == end;
        item = subscript(item, is_index ? Value(index) : part);
    }
    return item;
}

/// The arguments from `first` on, for the filter or test that the ones before them name.
Arguments passed_on(const Call& call, size_t first) {
    if (first > call.positional.size()) throw Error("a filter lacks an argument");
    return {Items(call.positional.begin() + static_cast<ptrdiff_t>(first), call.positional.end()),
            call.named};
}

/// Each element as (what it is compared by, itself).
std::vector<Dict::Entry> keyed(const Call& call, const Items& items, const Value& case_sensitive,
                               const Value& path) {
    std::vector<Dict::Entry> entries;
    for (const Value& item : items) {
        Value key = follow(call, item, path);
        call.budget.spend_on_reading(key);
        if (key.is(Kind::String) && !case_sensitive.truth()) {
            key = change_case(key.text(), Case::Lower);
        }
        entries.emplace_back(key, item);
    }
    return entries;
}

Items sorted(std::vector<Dict::Entry> entries, bool descending) {
    if (descending) std::ranges::reverse(entries);
    std::ranges::stable_sort(entries, less, &Dict::Entry::first);
    if (descending) std::ranges::reverse(entries);
    Items items;
    for (const Dict::Entry& entry : entries) items.push_back(entry.second);
    return items;
}

Value sort_filter(const Call& call) {
    return sorted(keyed(call, subject_elements(call), call.get(1, "case_sensitive"),
                        call.get(2, "attribute")),
                  call.get(0, "reverse").truth());
}

Value dictsort_filter(const Call& call) {
    const int64_t part = equal(call.get(1, "by"), "value") ? 1 : 0;
    return sorted(keyed(call, call.subject.dict().pairs(), call.get(0, "case_sensitive"), part),
                  call.get(2, "reverse").truth());
}

std::vector<Dict::Entry> keyed_subject(const Call& call) {
    return keyed(call, subject_elements(call), call.get(0, "case_sensitive"),
                 call.get(1, "attribute"));
}

template <bool Largest>
Value extreme_filter(const Call& call) {
    const Items items = sorted(keyed_subject(call), Largest);
    return items.empty() ? Value() : items.front();
}

Value unique_filter(const Call& call) {
    Dict seen;
    Items items;
    for (const auto& [key, item] : keyed_subject(call)) {
        if (seen.find(key) == nullptr) items.push_back(item);
        seen.set(key, true);
    }
    return items;
}

template <bool Keeps, bool ByAttribute>
Value select_filter(const Call& call) {
    if (!call.subject.truth()) return Items();
    const size_t test_at = ByAttribute ? 1 : 0;
    const Value test = call.get(test_at, "");
    const Arguments arguments = passed_on(call, test_at + (test.is_absent() ? 0 : 1));
    Items items;
    for (const Value& item : subject_elements(call)) {
        const Value tested = ByAttribute ? follow(call, item, call.positional[0]) : item;
        const bool passes =
            test.is_absent() ? tested.truth()
                             : apply_predicate(test.text().bytes(), tested, arguments, call.budget);
        if (passes == Keeps) items.push_back(item);
    }
    return items;
}

Value map_filter(const Call& call) {
    if (!call.subject.truth()) return Items();
    Items items = subject_elements(call);
    if (const Value* path = call.named.find_name("attribute")) {
        for (Value& item : items) {
            item = follow(call, item, *path);
            if (item.is(Kind::Undefined)) item = call.get(0, "default");
        }
        return items;
    }
    const Arguments arguments = passed_on(call, 1);
    const std::string& filter = call.positional[0].text().bytes();
    // Each argument could start one more level of recursion.
    if (filter == "map" && call.positional.size() > 8) throw Error("it is nested too deeply");
    for (Value& item : items) item = apply_filter(filter, item, arguments, call.budget);
    return items;
}

Value join_filter(const Call& call) {
    Items items = subject_elements(call);
    for (Value& item : items) item = follow(call, item, call.get(1, "attribute"));
    return join(items, to_text(call.get(0, "d")));
}

Value sum_filter(const Call& call) {
    Value total = call.get(1, "start", int64_t{0});
    for (const Value& item : subject_elements(call)) {
        total = call.budget.spend_on_making(
            calculate("+", total, follow(call, item, call.get(0, "attribute"))));
    }
    return total;
}

template <int64_t Index>
Value end_filter(const Call& call) {
    const bool has_keys = call.subject.is(Kind::Dict) || call.subject.is(Kind::Undefined);
    return subscript(has_keys ? Value(call.subject.elements()) : call.subject, Index);
}

Value reverse_filter(const Call& call) {
    const Value reversed = slice(subject_elements(call), {}, {}, int64_t{-1});
    return call.subject.is(Kind::String) ? Value(join(reversed.items(), {})) : reversed;
}

Value items_filter(const Call& call) {
    return call.subject.is(Kind::Undefined) ? Items() : call.subject.dict().pairs();
}

Value list_filter(const Call& call) {
    return call.subject.elements();
}

}  // namespace

std::span<const Builtin> sequence_filters() {
    static constexpr auto table = std::to_array<Builtin>({
        {"dictsort", dictsort_filter},
        {"first", end_filter<0>},
        {"items", items_filter},
        {"join", join_filter},
        {"last", end_filter<-1>},
        {"list", list_filter},
        {"map", map_filter},
        {"max", extreme_filter<true>},
        {"min", extreme_filter<false>},
        {"reject", select_filter<false, false>},
        {"rejectattr", select_filter<false, true>},
        {"reverse", reverse_filter},
        {"select", select_filter<true, false>},
        {"selectattr", select_filter<true, true>},
        {"sort", sort_filter},
        {"sum", sum_filter},
        {"unique", unique_filter},
    });
    return table;
}

}  // namespace spillway::text::jinja
