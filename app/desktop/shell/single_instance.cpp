#include "desktop/shell/single_instance.h"

#include <QCryptographicHash>
#include <QFileInfo>
#include <QLocalSocket>
#include <QStandardPaths>

#include "desktop/common/folders.h"

namespace spillway::desktop {
namespace {

QString launch_socket_path() {
    const QByteArray hash =
        QCryptographicHash::hash(data_folder().toUtf8(), QCryptographicHash::Sha256);
    return QStandardPaths::writableLocation(QStandardPaths::RuntimeLocation) + "/spillway-" +
           QString::fromLatin1(hash.toHex().left(12));
}

}  // namespace

bool hand_to_running_window(const QString& model) {
    constexpr int patience_ms = 1000;
    QLocalSocket socket;
    socket.connectToServer(launch_socket_path());
    if (!socket.waitForConnected(patience_ms)) return false;
    if (model.isEmpty()) return true;
    socket.write(QFileInfo(model).absoluteFilePath().toUtf8());
    return socket.waitForBytesWritten(patience_ms);
}

LaunchListener::LaunchListener(const std::function<void(const QString& model)>& on_launch) {
    QObject::connect(&server_, &QLocalServer::newConnection, [this, on_launch] {
        QLocalSocket* socket = server_.nextPendingConnection();
        QObject::connect(socket, &QLocalSocket::readChannelFinished, [socket, on_launch] {
            on_launch(QString::fromUtf8(socket->readAll()));
            socket->deleteLater();
        });
    });
    QLocalServer::removeServer(launch_socket_path());  // A crash leaves one behind.
    server_.listen(launch_socket_path());
}

}  // namespace spillway::desktop
