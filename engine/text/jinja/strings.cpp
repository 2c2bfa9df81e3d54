#include "text/jinja/strings.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "text/jinja/printing.h"
#include "text/utf8.h"

namespace spillway::text::jinja {
namespace {

constexpr size_t nowhere = std::string_view::npos;

bool is_space(char32_t code) {
    if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1c && code <= ' ');
    const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
    return code == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

template <class Predicate>
size_t leading_bytes(std::string_view text, const Predicate& matches) {
    size_t at = 0;
    while (at < text.size()) {
        const auto [code, bytes] = utf8::first(text.substr(at));
        if (!matches(code)) break;
        at += bytes;
    }
    return at;
}

template <class Predicate>
size_t trailing_bytes(std::string_view text, const Predicate& matches) {
    size_t end = text.size();
    while (end > 0) {
        size_t start = end - 1;
        while (start > 0 && utf8::is_continuation(text[start])) --start;
        if (!matches(utf8::first(text.substr(start)).code)) break;
        end = start;
    }
    return text.size() - end;
}

void add_part(Items& parts, MarkedText part) {
    if (parts.size() == max_list_items) throw Error("a string has too many parts");
    parts.emplace_back(std::move(part));
}

Items split_at_spaces(const MarkedText& text, int64_t max_splits) {
    const std::string_view bytes = text.bytes();
    const auto in_word = [](char32_t code) { return !is_space(code); };
    Items parts;
    for (size_t at = leading_space(bytes); at < bytes.size();
         at += leading_space(bytes.substr(at))) {
        const bool is_last = std::ssize(parts) == max_splits;
        const size_t size = is_last ? bytes.size() - at : leading_bytes(bytes.substr(at), in_word);
        add_part(parts, text.substr(at, size));
        at += size;
    }
    return parts;
}

MarkedText reversed(const MarkedText& text) {
    const std::string_view bytes = text.bytes();
    MarkedText result;
    for (size_t end = bytes.size(), at = end; at-- > 0;) {
        if (utf8::is_continuation(bytes[at])) continue;
        result.append(bytes.substr(at, end - at), text.origin(at));
        end = at;
    }
    return result;
}

}  // namespace

size_t leading_space(std::string_view text) {
    return leading_bytes(text, is_space);
}

size_t trailing_space(std::string_view text) {
    return trailing_bytes(text, is_space);
}

size_t find_text(std::string_view text, std::string_view part, size_t from) {
    if (part.empty()) return from;
    const void* found = ::memmem(text.data() + from, text.size() - from, part.data(), part.size());
    return found == nullptr ? nowhere : static_cast<const char*>(found) - text.data();
}

MarkedText strip(const MarkedText& text, const Value& characters, Ends ends) {
    std::set<char32_t> codes;
    if (!characters.is_absent()) {
        leading_bytes(characters.text().bytes(), [&](char32_t code) {
            codes.insert(code);
            return true;
        });
    }
    const auto matches = [&](char32_t code) {
        return characters.is_absent() ? is_space(code) : codes.contains(code);
    };
    const size_t start = ends == Ends::Right ? 0 : leading_bytes(text.bytes(), matches);
    const std::string_view rest = std::string_view(text.bytes()).substr(start);
    return text.substr(start,
                       rest.size() - (ends == Ends::Left ? 0 : trailing_bytes(rest, matches)));
}

Items split(const MarkedText& text, const Value& separator, int64_t max_splits) {
    if (separator.is_absent()) return split_at_spaces(text, max_splits);
    const std::string& mark = separator.text().bytes();
    if (mark.empty()) throw Error("the separator is empty");
    Items parts;
    size_t at = 0;
    while (std::ssize(parts) != max_splits) {
        const size_t end = find_text(text.bytes(), mark, at);
        if (end == nowhere) break;
        add_part(parts, text.substr(at, end - at));
        at = end + mark.size();
    }
    add_part(parts, text.substr(at));
    return parts;
}

Items split_from_right(const MarkedText& text, const Value& separator, int64_t max_splits) {
    const Value mirrored = separator.is_absent() ? separator : Value(reversed(separator.text()));
    Items parts = split(reversed(text), mirrored, max_splits);
    std::ranges::reverse(parts);
    for (Value& part : parts) part = reversed(part.text());
    return parts;
}

Items split_lines(const MarkedText& text) {
    const std::string& bytes = text.bytes();
    Items lines;
    for (size_t at = 0; at < bytes.size();) {
        const size_t end = std::min(bytes.find_first_of("\n\r\v\f", at), bytes.size());
        add_part(lines, text.substr(at, end - at));
        at = end + (bytes.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    }
    return lines;
}

MarkedText join(const Items& items, const MarkedText& separator) {
    MarkedText result;
    for (const Value& item : items) {
        if (&item != items.data()) result.append(separator);
        result.append(to_text(item));
    }
    return result;
}

MarkedText replace(const MarkedText& text, const MarkedText& from, const MarkedText& to,
                   int64_t max_count) {
    if (!from.empty()) return join(split(text, from, max_count), to);
    Items characters = Value(text).elements();
    characters.emplace_back("");
    MarkedText result;
    int64_t count = 0;
    for (const Value& character : characters) {
        if (max_count < 0 || count++ < max_count) result.append(to);
        result.append(character.text());
    }
    return result;
}

MarkedText change_case(const MarkedText& text, Case target) {
    bool starts_word = true;
    return respell(text, [&](char32_t code) {
        const auto point = static_cast<utf8proc_int32_t>(code);
        const auto upper = utf8proc_toupper(point);
        const auto lower = utf8proc_tolower(point);
        const bool capital = target == Case::Upper || (target != Case::Lower && starts_word);
        if (target == Case::TitleWords) {
            starts_word = is_space(code) || std::u32string_view(U"-({[<").find(code) != nowhere;
        } else {
            starts_word = target == Case::Title && upper == lower;
        }
        return capital && code == U'ß' ? "SS" : utf8::encode(capital ? upper : lower);
    });
}

MarkedText respell(const MarkedText& text, const std::function<std::string(char32_t)>& spell) {
    const std::string_view all = text.bytes();
    MarkedText result;
    for (size_t at = 0; at < all.size();) {
        const auto [code, bytes] = utf8::first(all.substr(at));
        const std::string spelled = spell(code);
        result.append(spelled.empty() ? all.substr(at, bytes) : spelled, text.origin(at));
        at += bytes;
    }
    return result;
}

}  // namespace spillway::text::jinja
