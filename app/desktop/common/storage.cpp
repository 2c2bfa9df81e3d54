#include "desktop/common/storage.h"

#include <QStandardPaths>

#include "store/files.h"

namespace spillway::desktop {

QString data_folder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/spillway";
}

Storage::Storage(Notices& notices)
    : preferences_path_(QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) +
                        "/spillway/settings.json"),
      preferences_(store::load_preferences(preferences_path_)),
      tasks_(notices.reporter()) {
    notices.report(preferences_.warning);
    tasks_.run(
        [this, path = data_folder() + "/chats.sqlite"] { return chats_.emplace(path).warning(); },
        notices.reporter());
}

void Storage::change_preferences(const std::function<void(store::Preferences&)>& change) {
    change(preferences_.values);
    if (!preferences_.writable) return;
    tasks_.run([path = preferences_path_, values = preferences_.values] {
        store::save_preferences(path, values);
    });
}

void Storage::write(const std::function<void(store::ChatStore&)>& work) {
    tasks_.run([this, work] {
        try {
            work(chats_.value());
        } catch (const store::SqliteError& error) {
            store::fail(QString("The chat could not be saved: %1.").arg(error.what()));
        }
    });
}

void Storage::save(const store::ChatHeader& header,
                   const std::vector<store::ChatMessage>& messages) {
    write([header, messages](store::ChatStore& chats) { chats.save(header, messages); });
}

}  // namespace spillway::desktop
