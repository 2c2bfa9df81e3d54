// Python's operators. Integers have 64 bits, and overflow is an error.
#pragma once

#include "text/jinja/value.h"

namespace spillway::text::jinja {

bool equal(const Value& left, const Value& right);
bool less(const Value& left, const Value& right);
bool contains(const Value& container, const Value& item);

/// `symbol` is one of == != < <= > >= in, or "not in".
bool compare(std::string_view symbol, const Value& left, const Value& right);
/// `symbol` is one of + - * / // % ** ~.
Value calculate(std::string_view symbol, const Value& left, const Value& right);
/// A number as an integer, rounded towards zero.
Value truncate(const Value& number);

/// Undefined if there is none.
Value subscript(const Value& container, const Value& key);
/// Bounds that are absent take their defaults.
Value slice(const Value& sequence, const Value& start, const Value& stop, const Value& step);

}  // namespace spillway::text::jinja
