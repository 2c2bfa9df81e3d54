#pragma once

#include <QCommandLineParser>

#include "spillway/types.h"

namespace spillway::desktop {

/// Adds the window's options to `parser` and reads them. Needs no display. Exits after printing the
/// help or the version, and with status 2 on wrong usage.
LoadOptions read_command_line(QCommandLineParser& parser, int argc, char** argv);

}  // namespace spillway::desktop
