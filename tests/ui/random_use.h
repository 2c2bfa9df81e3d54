#pragma once

#include <QRandomGenerator>

#include "desktop/shell/app.h"

namespace spillway::testing {

/// Works the real view models and engine in a seeded random order: load, send, stop, slide, switch,
/// delete and quit. The timing between threads is not seeded.
class RandomUse {
public:
    struct Witness {
        /// The model has been asked to answer this message of this chat.
        std::function<void(store::Id chat, store::Id message)> on_sent;
        /// Called before the chat is deleted.
        std::function<void(store::Id chat)> on_deleting;
    };

    RandomUse(quint32 seed, QStringList models, Witness witness);

    void step();
    /// Ends what is going on, loads a model, sends a message and waits for the start of the reply.
    [[nodiscard]] bool begin_reply();

    desktop::App& app() { return *app_; }
    void quit() { app_.reset(); }

private:
    void start();
    void send();
    void delete_chat();
    int any_row(const QAbstractItemModel* rows);

    QRandomGenerator random_;
    QStringList models_;
    Witness witness_;
    std::optional<desktop::App> app_;
};

}  // namespace spillway::testing
