#pragma once

namespace spillway::desktop {

/// Sends the log to $XDG_STATE_HOME/spillway/spillway.log, which rotates. If that cannot be
/// written, the log stays on the terminal.
void log_to_file();

}  // namespace spillway::desktop
