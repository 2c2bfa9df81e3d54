#pragma once

#include <QByteArray>
#include <QString>

namespace spillway::store {

/// A file's text, in whichever of UTF-8, UTF-16, Latin-1 and Windows-1252 it was saved.
QString decode_text(const QByteArray& bytes);

}  // namespace spillway::store
