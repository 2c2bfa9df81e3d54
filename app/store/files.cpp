#include "store/files.h"

#include <QDir>
#include <QFileInfo>
#include <QSaveFile>

#include "store/fail.h"

namespace spillway::store {

QByteArray read_file(const QString& path, qint64 limit_bytes) {
    const QFileInfo info(path);
    if (info.exists() && !info.isFile()) fail(info.fileName() + " is not an ordinary file.");
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly)) {
        fail(QString("Cannot read %1: %2.").arg(info.fileName(), file.errorString()));
    }
    if (file.size() > limit_bytes) {
        fail(QString("%1 is larger than the limit of %2 MiB.")
                 .arg(info.fileName(), QString::number(limit_bytes >> 20)));
    }
    return file.readAll();
}

void write_private_file(const QString& path, const QByteArray& content) {
    QSaveFile file(path);
    if (file.open(QIODevice::WriteOnly)) {
        file.setPermissions(QFile::ReadOwner | QFile::WriteOwner);
        file.write(content);
        if (file.commit()) return;
    }
    fail(QString("Cannot write %1: %2.").arg(path, file.errorString()));
}

void make_private_folder(const QString& path) {
    if (QFileInfo(path).isDir()) return;
    if (!QDir().mkpath(path)) fail(QString("Cannot create the folder %1.").arg(path));
    QFile::setPermissions(path, QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
}

QString unused_name(const QString& stem, const QString& extension) {
    QString name = stem + extension;
    for (int number = 2; QFileInfo::exists(name); ++number) {
        name = stem + '-' + QString::number(number) + extension;
    }
    return name;
}

QString set_aside(const QString& path) {
    QString name = unused_name(path + ".damaged");
    if (!QFile::rename(path, name)) fail(path + " is damaged, and cannot be moved aside.");
    return name;
}

}  // namespace spillway::store
