#include "desktop/shell/log_file.h"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>

#include <QDir>

#include "store/files.h"

namespace spillway::desktop {

void log_to_file() {
    constexpr size_t kFileBytes = 1 << 20;
    constexpr size_t kOldFiles = 2;
    QString state = qEnvironmentVariable("XDG_STATE_HOME");
    if (!state.startsWith('/')) state = QDir::homePath() + "/.local/state";
    try {
        store::make_private_folder(state + "/spillway");
        spdlog::set_default_logger(spdlog::rotating_logger_mt(
            "spillway", state.toStdString() + "/spillway/spillway.log", kFileBytes, kOldFiles));
        spdlog::flush_on(spdlog::level::info);
    } catch (const std::exception& error) {
        qWarning("No log file: %s", error.what());
    }
}

}  // namespace spillway::desktop
