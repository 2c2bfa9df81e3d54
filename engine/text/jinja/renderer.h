#pragma once

#include "text/jinja/syntax.h"

namespace spillway::text::jinja {

/// Runs a template within a Budget. Throws Error, with the line and the cause.
MarkedText render(const Body& program, const Dict& variables);

}  // namespace spillway::text::jinja
