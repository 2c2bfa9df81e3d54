#pragma once

#include <QUrl>

#include "desktop/chat/conversation.h"

namespace spillway::desktop {

/// Exports chats to files, and imports them.
class ChatFiles : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("App owns it")
    /// Where the export that was begun will go. The name has no extension.
    Q_PROPERTY(QString name MEMBER name_ NOTIFY changed)
    Q_PROPERTY(QString folder MEMBER folder_ NOTIFY changed)

public:
    ChatFiles(Storage& storage, Notices& notices, Conversation& conversation);

    void begin_export(store::Id chat, const QString& title);
    Q_INVOKABLE void chooseFolder(const QUrl& folder);
    /// Writes a new file, and never replaces one. `extension` is "md" or "json".
    Q_INVOKABLE void finishExport(const QString& extension);
    Q_INVOKABLE void importFrom(const QUrl& file);

signals:
    void changed();
    void exportBegun();

private:
    Storage& storage_;
    Notices& notices_;
    Conversation& conversation_;
    store::Id chat_ = 0;
    QString name_;
    QString folder_;
};

}  // namespace spillway::desktop
