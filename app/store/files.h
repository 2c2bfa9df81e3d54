// Small file operations that throw Error with the file's name and the cause.
#pragma once

#include <QByteArray>
#include <QString>

namespace spillway::store {

QByteArray read_file(const QString& path, qint64 limit_bytes);
/// Replaces the file in one step. Only its owner can read it.
void write_private_file(const QString& path, const QByteArray& content);
void make_private_folder(const QString& path);
/// A path that no file has yet: the two parts joined, with "-2" or more between them if need be.
QString unused_name(const QString& stem, const QString& extension = {});
/// Renames a damaged file so that nothing overwrites it, and returns the new path.
QString set_aside(const QString& path);

}  // namespace spillway::store
