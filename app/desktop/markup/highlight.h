#pragma once

#include <QString>

namespace spillway::desktop {

/// Code as rich text, with the classes keyword, string, number and comment. `language` is the word
/// after a code fence; an unknown one leaves the code plain.
QString code_html(const QString& code, const QString& language);

}  // namespace spillway::desktop
