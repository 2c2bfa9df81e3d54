#include "desktop/chat/chat_files.h"

#include <QDir>
#include <QStandardPaths>

#include "store/chat_export.h"
#include "store/fail.h"
#include "store/files.h"

namespace spillway::desktop {
namespace {

constexpr qint64 import_limit_bytes = 256 << 20;

}  // namespace

ChatFiles::ChatFiles(Storage& storage, Notices& notices, Conversation& conversation)
    : storage_(storage), notices_(notices), conversation_(conversation) {}

void ChatFiles::begin_export(store::Id chat, const QString& title) {
    chat_ = chat;
    name_ = store::file_name_for(title);
    folder_ = storage_.preferences().export_folder;
    if (folder_.isEmpty())
        folder_ = QStandardPaths::writableLocation(QStandardPaths::DownloadLocation);
    emit changed();
    emit exportBegun();
}

void ChatFiles::chooseFolder(const QUrl& folder) {
    if (!folder.isLocalFile()) return notices_.report("Choose a folder on this computer.");
    folder_ = folder.toLocalFile();
    emit changed();
}

void ChatFiles::finishExport(const QString& extension) {
    const QString typed = folder_.trimmed();
    const bool from_home = typed == "~" || typed.startsWith("~/");
    const QString folder = QDir::home().absoluteFilePath(from_home ? typed.mid(2) : typed);
    storage_.read(
        [id = chat_, name = store::file_name_for(name_), folder,
         extension](store::ChatStore& chats) {
            const std::optional<store::Chat> chat = chats.load(id);
            if (!chat) store::fail("That chat no longer exists.");
            store::make_private_folder(folder);
            QString path = store::unused_name(QDir(folder).filePath(name), '.' + extension);
            store::write_private_file(path, extension == "json" ? store::export_json(*chat)
                                                                : store::export_markdown(*chat));
            return path;
        },
        [this, folder](const QString& path) {
            storage_.change_preferences(
                [&](store::Preferences& all) { all.export_folder = folder; });
            notices_.tell("Exported to " + path);
        });
}

void ChatFiles::importFrom(const QUrl& file) {
    storage_.read(
        [path = file.toLocalFile()](store::ChatStore& chats) {
            const store::Chat chat = store::import_json(store::read_file(path, import_limit_bytes));
            chats.save_whole({chat});
            return chat.header.id;
        },
        [this](store::Id id) { conversation_.open(id); });
}

}  // namespace spillway::desktop
