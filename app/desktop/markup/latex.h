#pragma once

#include <QString>

namespace spillway::desktop {

/// Common LaTeX as rich text that reads along the line. An unknown command is shown as written.
QString latex_html(QStringView formula);

}  // namespace spillway::desktop
