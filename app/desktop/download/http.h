// Downloads that block the calling thread, and throw Error.
#pragma once

#include <QUrl>
#include <functional>

namespace spillway::desktop {

/// Told how far a step has come, several times a second. It stops the work by throwing.
using OnBytes = std::function<void(qint64 done_bytes)>;

struct RemoteFile {
    QUrl url;
    QString name;
    qint64 bytes = 0;
    QByteArray checksum;       ///< In hexadecimal.
    bool is_git_blob = false;  ///< The checksum is Git's SHA-1, not a SHA-256.
};

/// A small document.
QByteArray fetch_document(const QUrl& url, const OnBytes& on_bytes);

/// Downloads to `path` + ".part", going on from what is already there, and renames that once its
/// checksum is right.
void fetch_file(const RemoteFile& remote, const QString& path, const OnBytes& on_bytes);

}  // namespace spillway::desktop
