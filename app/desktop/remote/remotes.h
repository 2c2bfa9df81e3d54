#pragma once

#include "desktop/common/row_model.h"
#include "desktop/models/model_session.h"
#include "desktop/remote/endpoint_client.h"

namespace spillway::desktop {

struct RemoteRow {
    Q_GADGET
    Q_PROPERTY(QString name MEMBER name)
    Q_PROPERTY(QString address MEMBER address)
    Q_PROPERTY(bool current MEMBER current)

public:
    bool operator==(const RemoteRow&) const = default;

    QString name;
    QString address;
    bool current = false;
};

/// The models on other machines, and the one that answers in place of the local model.
class Remotes : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("App owns it")
    Q_PROPERTY(QAbstractItemModel* rows READ rows CONSTANT)
    Q_PROPERTY(bool inUse READ in_use NOTIFY changed)
    Q_PROPERTY(QString name READ name NOTIFY changed)
    Q_PROPERTY(QString host READ host NOTIFY changed)
    /// How `add` is going: it waits for the server, has failed, or has found several models.
    Q_PROPERTY(bool connecting MEMBER connecting_ NOTIFY addingChanged)
    Q_PROPERTY(QString problem MEMBER problem_ NOTIFY addingChanged)
    Q_PROPERTY(QStringList offered MEMBER offered_ NOTIFY addingChanged)

public:
    Remotes(Storage& storage, ModelSession& session);

    /// Adds a model and uses it. With no `model`, asks the server which it has.
    Q_INVOKABLE void add(const QString& address, const QString& key, const QString& model);
    Q_INVOKABLE void cancelAdding();
    [[nodiscard]] Q_INVOKABLE bool isUnencrypted(const QString& address) const;
    Q_INVOKABLE void use(int row);
    Q_INVOKABLE void useLocal() { use(-1); }
    /// Forgets the key too.
    Q_INVOKABLE void remove(int row);

    QAbstractItemModel* rows() { return &rows_; }
    /// Null unless one is in use.
    [[nodiscard]] const store::Endpoint* current() const {
        return storage_.preferences().endpoint_in_use();
    }
    [[nodiscard]] bool in_use() const { return current() != nullptr; }
    [[nodiscard]] QString name() const { return in_use() ? current()->model : QString(); }
    [[nodiscard]] QString host() const { return in_use() ? host_of(*current()) : QString(); }

signals:
    void changed();
    void addingChanged();
    void added();

private:
    void on_listed(const QStringList& models);
    void keep_adding();
    void show_adding(bool connecting, const QString& problem = {}, const QStringList& offered = {});
    void refresh();

    Storage& storage_;
    RowModel<RemoteRow> rows_;
    store::Endpoint adding_;
    bool connecting_ = false;
    QString problem_;
    QStringList offered_;
    EndpointClient client_;
};

}  // namespace spillway::desktop
