#pragma once

#include "desktop/common/engine_link.h"
#include "desktop/common/storage.h"
#include "server/server.h"

namespace spillway::desktop {

/// The switch that lets this computer's other programs use the loaded model, over the local API.
class Sharing : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("App owns it")
    Q_PROPERTY(bool on READ on WRITE set_on NOTIFY changed)
    /// 0 takes any that is free.
    Q_PROPERTY(int port READ port WRITE set_port NOTIFY changed)
    /// Empty unless the server listens.
    Q_PROPERTY(QString url MEMBER url_ NOTIFY changed)
    Q_PROPERTY(QString problem MEMBER problem_ NOTIFY changed)

public:
    Sharing(EngineLink& link, Storage& storage, Notices& notices);

    [[nodiscard]] bool on() const { return storage_.preferences().share_model; }
    [[nodiscard]] int port() const {
        return storage_.preferences().api_port.value_or(server::default_port);
    }
    void set_on(bool on);
    void set_port(int port);

signals:
    void changed();

private:
    void restart();
    void on_failure(const QString& problem);

    server::SharedEngine& engine_;
    Storage& storage_;
    Notices& notices_;
    QString url_;
    QString problem_;
    bool asked_by_user_ = false;
    std::optional<server::Server> server_;  ///< Used by `tasks_` alone, as stopping it can be slow.
    TaskQueue tasks_;
};

}  // namespace spillway::desktop
