// Chats as files that other programs can read.
#pragma once

#include <QByteArray>

#include "store/chat.h"

namespace spillway::store {

/// The branch on view.
QByteArray export_markdown(const Chat& chat);
/// Every branch, and the settings.
QByteArray export_json(const Chat& chat);
/// Reads what `export_json` wrote, as a new chat. Throws Error for anything else.
Chat import_json(const QByteArray& content);

/// A title made safe as the name of a file, without an extension.
QString file_name_for(const QString& title);

}  // namespace spillway::store
