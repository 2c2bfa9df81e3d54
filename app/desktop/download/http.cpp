#include "desktop/download/http.h"

#include <QCryptographicHash>
#include <QEventLoop>
#include <QFile>
#include <QNetworkAccessManager>
#include <QNetworkReply>
#include <QTimer>

#include "store/fail.h"

namespace spillway::desktop {
namespace {

constexpr int silence_limit_ms = 120'000;
constexpr qint64 document_limit_bytes = 16 << 20;
constexpr qint64 chunk_bytes = 4 << 20;
constexpr int http_ok = 200;
constexpr int http_partial = 206;

[[noreturn]] void fail_request(const QNetworkReply& reply) {
    const QString host = reply.request().url().host();
    switch (reply.error()) {
        case QNetworkReply::AuthenticationRequiredError:
        case QNetworkReply::ContentAccessDenied:
            store::fail(host +
                        " refused the download. The model may be private, misspelt or behind a "
                        "licence: fetch it in a browser, and drop the file here.");
        case QNetworkReply::ContentNotFoundError:
            store::fail(host + " has no such model or file.");
        default:
            store::fail(QString("The download from %1 broke off (%2). Start it again to resume.")
                            .arg(host, reply.errorString()));
    }
}

/// Calls `on_data` as the body arrives, and with no data while nothing does. It is told whether the
/// server honoured `offset`.
void http_get(const QUrl& url, qint64 offset,
              const std::function<void(const QByteArray& data, bool from_start)>& on_data) {
    QNetworkRequest request(url);
    request.setTransferTimeout(silence_limit_ms);
    if (offset > 0) request.setRawHeader("Range", "bytes=" + QByteArray::number(offset) + '-');
    QNetworkAccessManager network;
    QNetworkReply* reply = network.get(request);
    QEventLoop waiting;
    QTimer tick;
    tick.callOnTimeout(&waiting, &QEventLoop::quit);
    tick.start(100);
    QObject::connect(reply, &QNetworkReply::readyRead, &waiting, &QEventLoop::quit);
    QObject::connect(reply, &QNetworkReply::finished, &waiting, &QEventLoop::quit);
    while (!reply->isFinished()) {
        waiting.exec();
        const int status = reply->attribute(QNetworkRequest::HttpStatusCodeAttribute).toInt();
        const bool has_body = (status == http_ok || status == http_partial) && reply->isOpen();
        on_data(has_body ? reply->readAll() : QByteArray(), status == http_ok);
    }
    if (reply->error() != QNetworkReply::NoError) fail_request(*reply);
}

bool has_checksum(QFile& file, const RemoteFile& remote, const OnBytes& on_bytes) {
    QCryptographicHash hash(remote.is_git_blob ? QCryptographicHash::Sha1
                                               : QCryptographicHash::Sha256);
    if (remote.is_git_blob) hash.addData("blob " + QByteArray::number(remote.bytes) + '\0');
    file.seek(0);
    for (QByteArray chunk; !(chunk = file.read(chunk_bytes)).isEmpty();) {
        hash.addData(chunk);
        on_bytes(remote.bytes);
    }
    return hash.result().toHex() == remote.checksum;
}

}  // namespace

QByteArray fetch_document(const QUrl& url, const OnBytes& on_bytes) {
    QByteArray document;
    http_get(url, 0, [&](const QByteArray& data, bool /*from_start*/) {
        document += data;
        if (document.size() > document_limit_bytes) store::fail(url.host() + " sent too much.");
        on_bytes(document.size());
    });
    return document;
}

void fetch_file(const RemoteFile& remote, const QString& path, const OnBytes& on_bytes) {
    QFile part(path + ".part");
    const auto check_write = [&](bool written) {
        if (!written) store::fail(QString("Cannot write %1: %2.").arg(path, part.errorString()));
    };
    check_write(part.open(QIODevice::ReadWrite | QIODevice::Append | QIODevice::Unbuffered));
    if (part.size() < remote.bytes) {
        bool receiving = false;
        http_get(remote.url, part.size(), [&](const QByteArray& data, bool from_start) {
            if (!data.isEmpty()) {
                if (from_start && !receiving) check_write(part.resize(0));
                receiving = true;
                if (part.size() + data.size() > remote.bytes) {
                    store::fail(remote.name + " is longer than its publisher says.");
                }
                check_write(part.write(data) == data.size());
            }
            on_bytes(part.size());
        });
    }
    if (!has_checksum(part, remote, on_bytes)) {
        part.remove();
        store::fail(remote.name + " arrived damaged: its checksum is wrong. Download it again.");
    }
    QFile::remove(path);
    check_write(part.rename(path));
}

}  // namespace spillway::desktop
