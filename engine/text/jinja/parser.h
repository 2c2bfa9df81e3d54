#pragma once

#include "text/jinja/syntax.h"

namespace spillway::text::jinja {

/// Throws Error, with the line and the cause.
Body parse(std::string_view source);

}  // namespace spillway::text::jinja
