// The engine's way to spdlog's default logger, whose own header is slow to compile. Where the lines
// go is the program's choice. They never hold chat text.
#pragma once

#include <fmt/format.h>

namespace spillway::log {

enum class Level { Debug, Info, Warning };

void write(Level level, fmt::string_view format, fmt::format_args arguments) noexcept;

/// fmt 9 has only a conversion, which 12.2 deprecates.
fmt::string_view text_of(const auto& format) {
    if constexpr (requires { format.get(); })
        return format.get();
    else
        return format;
}

template <class... Arguments>
void debug(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) noexcept {
    write(Level::Debug, text_of(format), fmt::make_format_args(arguments...));
}

template <class... Arguments>
void info(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) noexcept {
    write(Level::Info, text_of(format), fmt::make_format_args(arguments...));
}

template <class... Arguments>
void warn(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) noexcept {
    write(Level::Warning, text_of(format), fmt::make_format_args(arguments...));
}

}  // namespace spillway::log
