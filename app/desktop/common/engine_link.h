#pragma once

#include "desktop/common/mailbox.h"
#include "server/shared_engine.h"

namespace spillway::desktop {

/// Owns the engine, and brings its events to the GUI thread.
class EngineLink : public QObject {
    Q_OBJECT

public:
    EngineLink()
        : shared_([this](const Event& happened) {
              events_.post([this, happened] { emit received(happened); });
          }) {}

    Engine& engine() { return shared_.engine(); }
    /// The same engine, for the local API.
    server::SharedEngine& shared() { return shared_; }

    /// Calls a method of `receiver` for every event of the kind that it takes.
    template <typename Receiver, typename Kind>
    void subscribe(Receiver* receiver, void (Receiver::*method)(const Kind&)) {
        connect(this, &EngineLink::received, receiver, [=](const Event& happened) {
            if (const auto* wanted = std::get_if<Kind>(&happened)) (receiver->*method)(*wanted);
        });
    }

signals:
    void received(const spillway::Event& happened);

private:
    Mailbox events_;
    server::SharedEngine shared_;
};

}  // namespace spillway::desktop
