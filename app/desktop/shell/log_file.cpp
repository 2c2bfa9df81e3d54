#include "desktop/shell/log_file.h"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "desktop/common/folders.h"
#include "store/files.h"

namespace spillway::desktop {

void log_to_file() {
    constexpr size_t log_file_bytes = 1 << 20;
    constexpr size_t old_files = 2;
    spdlog::file_event_handlers keep_private;
    keep_private.after_open = [](const std::string& /*path*/, std::FILE* file) {
        ::fchmod(::fileno(file), S_IRUSR | S_IWUSR);
    };
    try {
        store::make_private_folder(state_folder());
        spdlog::set_default_logger(
            spdlog::rotating_logger_mt("spillway", state_folder().toStdString() + "/spillway.log",
                                       log_file_bytes, old_files, false, keep_private));
        spdlog::flush_on(spdlog::level::info);
    } catch (const std::exception& error) {
        qWarning("No log file: %s", error.what());
    }
}

}  // namespace spillway::desktop
