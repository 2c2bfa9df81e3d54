// Small file operations that throw Error with the file's name and the cause.
#pragma once

#include <QByteArray>
#include <QString>

namespace spillway::store {

[[noreturn]] void fail(const QString& sentence);

QByteArray read_file(const QString& path, qint64 limit_bytes);
/// Replaces the file in one step. Only its owner can read it.
void write_private_file(const QString& path, const QByteArray& content);
void make_private_folder(const QString& path);
/// A free name beside `path`, such as "chats.sqlite.damaged-2".
QString unused_name(const QString& path, const QString& suffix);
/// Renames a damaged file so that nothing overwrites it, and returns the new path.
QString set_aside(const QString& path);

}  // namespace spillway::store
