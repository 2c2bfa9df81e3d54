#pragma once

#include "desktop/common/notices.h"
#include "desktop/common/task_queue.h"
#include "store/chat_store.h"
#include "store/preferences.h"

namespace spillway::desktop {

/// The chats and the preferences, for the GUI thread: all writing happens on another.
class Storage {
public:
    explicit Storage(Notices& notices);
    ~Storage();

    [[nodiscard]] const store::Preferences& preferences() const { return preferences_.values; }
    void change_preferences(const std::function<void(store::Preferences&)>& change);

    /// Calls `work` with the store, after all earlier work, and then `then` with its result.
    template <typename Work, typename Then>
    void read(Work work, Then then) {
        use_store([this, work, then](store::ChatStore& chats) {
            tasks_.post([then, result = work(chats)] { then(result); });
        });
    }
    void write(const std::function<void(store::ChatStore&)>& work);
    void save(const store::ChatHeader& header,
              const std::vector<store::ChatMessage>& messages = {});
    /// Calls `then` once all that was asked for so far is on disk, or has been reported as failed.
    void after_writes(const std::function<void()>& then);

private:
    void use_store(const std::function<void(store::ChatStore&)>& work);
    void write_what_waits();

    Notices& notices_;
    QTimer retry_timer_;
    QString preferences_path_;
    store::LoadedPreferences preferences_;
    std::optional<store::ChatStore> chats_;  ///< Used by `tasks_` alone.
    TaskQueue tasks_;
};

}  // namespace spillway::desktop
