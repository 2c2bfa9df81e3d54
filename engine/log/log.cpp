#include "log/log.h"

#include <spdlog/spdlog.h>

namespace spillway::log {

void write(Level level, fmt::string_view format, fmt::format_args arguments) noexcept {
    const auto severity = level == Level::Debug  ? spdlog::level::debug
                          : level == Level::Info ? spdlog::level::info
                                                 : spdlog::level::warn;
    try {
        spdlog::default_logger_raw()->log(severity,
                                          spdlog::string_view_t(fmt::vformat(format, arguments)));
    } catch (const std::exception&) {
        return;  // Out of memory, which must not end a destructor that logs.
    }
}

}  // namespace spillway::log
