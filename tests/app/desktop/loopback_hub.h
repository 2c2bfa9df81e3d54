#pragma once

#include <QCryptographicHash>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTcpServer>
#include <QTcpSocket>

namespace spillway::testing {

/// Serves one repository as Hugging Face does, and points HF_ENDPOINT at itself.
class LoopbackHub {
public:
    QMap<QString, QByteArray> files;
    /// Changes to what the listing says of every file.
    QJsonObject listing_overrides;
    /// The next file's transfer breaks off after this many bytes.
    std::optional<qsizetype> cut_after;
    bool honours_ranges = true;
    int requests = 0;
    qsizetype file_bytes_sent = 0;

    LoopbackHub() {
        server_.listen(QHostAddress::LocalHost);
        qputenv("HF_ENDPOINT", "http://127.0.0.1:" + QByteArray::number(server_.serverPort()));
        QObject::connect(&server_, &QTcpServer::newConnection, [this] {
            QTcpSocket* socket = server_.nextPendingConnection();
            QObject::connect(socket, &QTcpSocket::readyRead, [this, socket] {
                if (!socket->peek(socket->bytesAvailable()).endsWith("\r\n\r\n")) return;
                socket->write(answer(QString::fromUtf8(socket->readAll())));
                socket->disconnectFromHost();
            });
        });
    }

private:
    static QByteArray head(const QByteArray& status, qsizetype length) {
        return "HTTP/1.1 " + status +
               "\r\nConnection: close\r\nContent-Length: " + QByteArray::number(length) +
               "\r\n\r\n";
    }

    [[nodiscard]] QByteArray listing() const {
        QJsonArray entries;
        for (const auto& [name, content] : files.asKeyValueRange()) {
            const QByteArray sum = QCryptographicHash::hash(content, QCryptographicHash::Sha256);
            QJsonObject entry{{"type", "file"},
                              {"path", name},
                              {"size", content.size()},
                              {"lfs", QJsonObject{{"oid", QString(sum.toHex())}}}};
            for (const QString& key : listing_overrides.keys()) entry[key] = listing_overrides[key];
            entries.append(entry);
        }
        return QJsonDocument(entries).toJson();
    }

    QByteArray answer(const QString& request) {
        ++requests;
        const QString path = request.section(' ', 1, 1);
        if (path.endsWith("/tree/main")) return head("200 OK", listing().size()) + listing();
        const QString name = path.section('/', -1);
        if (!files.contains(name)) return head("404 Not Found", 0);
        // Large files are always somewhere else.
        if (path.contains("/resolve/"))
            return head("302 Found\r\nLocation: /cdn/" + name.toUtf8(), 0);
        const qsizetype offset =
            honours_ranges ? request.section("bytes=", 1).section('-', 0, 0).toLongLong() : 0;
        const QByteArray rest = files[name].mid(offset);
        const QByteArray body = rest.left(std::exchange(cut_after, {}).value_or(rest.size()));
        file_bytes_sent += body.size();
        return head(offset > 0 ? "206 Partial Content" : "200 OK", rest.size()) + body;
    }

    QTcpServer server_;
};

}  // namespace spillway::testing
