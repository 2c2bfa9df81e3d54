// Values as text, spelled as Python spells them.
#pragma once

#include <optional>

#include "text/jinja/value.h"

namespace spillway::text::jinja {

/// Python's str().
MarkedText to_text(const Value& value);

struct JsonStyle {
    bool ascii_only = false;
    bool sorts_keys = false;
    std::optional<MarkedText> indent;  ///< If set, each item gets a line.
    MarkedText item_separator{", "};
    MarkedText key_separator{": "};
};

/// Python's json.dumps().
MarkedText to_json(const Value& value, const JsonStyle& style);

/// `pattern % values`, with %s, %r, %d and %%.
MarkedText format_percent(const MarkedText& pattern, const Items& values);

/// `pattern.format(...)`, with {}, {0} and {name}.
MarkedText format_braces(const MarkedText& pattern, const Arguments& arguments);

}  // namespace spillway::text::jinja
