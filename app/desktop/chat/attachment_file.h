#pragma once

#include "store/chat.h"

namespace spillway::desktop {

/// Reads a text file in UTF-8, UTF-16 or Latin-1, with any line ends. Throws Error for a file that
/// is not text or is too large.
store::Attachment read_attachment(const QString& path);

}  // namespace spillway::desktop
