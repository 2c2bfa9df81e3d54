#include "log/log.h"

#include <spdlog/spdlog.h>

namespace spillway::log {

void write(Level level, fmt::string_view format, fmt::format_args arguments) noexcept {
    const auto severity = level == Level::Debug  ? spdlog::level::debug
                          : level == Level::Info ? spdlog::level::info
                                                 : spdlog::level::warn;
    try {
        spdlog::logger& logger = *spdlog::default_logger_raw();
        const std::string line = fmt::vformat(format, arguments);
        // spdlog's own logger, which has no name, would write to the program's standard output.
        if (!logger.name().empty()) {
            logger.log(severity, spdlog::string_view_t(line));
        } else if (level == Level::Warning) {
            fmt::print(stderr, "{}\n", line);
        }
    } catch (const std::exception&) {
        return;  // Out of memory, which must not end a destructor that logs.
    }
}

}  // namespace spillway::log
