// Python's string operations, on text that keeps its marks.
#pragma once

#include "text/jinja/value.h"

namespace spillway::text::jinja {

/// The bytes of white space, as Python's str.isspace has it, at each end of a text.
size_t leading_space(std::string_view text);
size_t trailing_space(std::string_view text);

/// Like string_view::find, but in linear time.
size_t find_text(std::string_view text, std::string_view part, size_t from = 0);

enum class Ends { Left, Right, Both };
/// `characters` is a string, or absent for white space.
MarkedText strip(const MarkedText& text, const Value& characters, Ends ends);

/// `separator` is a string, or absent for runs of white space. A negative limit is none.
Items split(const MarkedText& text, const Value& separator, int64_t max_splits);
Items split_from_right(const MarkedText& text, const Value& separator, int64_t max_splits);
Items split_lines(const MarkedText& text);
MarkedText join(const Items& items, const MarkedText& separator);
MarkedText replace(const MarkedText& text, const MarkedText& from, const MarkedText& to,
                   int64_t max_count);

enum class Case {
    Lower,
    Upper,
    Sentence,
    Title,      ///< str.title: a word starts after anything but a letter.
    TitleWords  ///< The title filter: a word starts after a space, a hyphen or an opening bracket.
};
MarkedText change_case(const MarkedText& text, Case target);

/// `text` with each character replaced by `spell(code)`, or kept where that is empty.
MarkedText respell(const MarkedText& text, const std::function<std::string(char32_t)>& spell);

}  // namespace spillway::text::jinja
