#pragma once

#include <atomic>

#include "desktop/common/row_model.h"
#include "desktop/models/model_session.h"

namespace spillway::desktop {

struct CatalogueRow {
    Q_GADGET
    Q_PROPERTY(QString name MEMBER name)
    Q_PROPERTY(QString about MEMBER about)
    Q_PROPERTY(QString repository MEMBER repository)
    Q_PROPERTY(QString size MEMBER size)

public:
    bool operator==(const CatalogueRow&) const = default;

    QString name;
    QString about;
    QString repository;
    QString size;
    // What tells whether it might draft for another model.
    QString architecture;
    int vocabulary_size = 0;
    uint64_t parameters = 0;
};

/// Downloads one model at a time, and loads it.
class Downloads : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("App owns it")
    Q_PROPERTY(QAbstractItemModel* catalogue READ catalogue CONSTANT)
    /// The download that the first screen offers.
    Q_PROPERTY(QString starter READ starter CONSTANT)
    Q_PROPERTY(bool active READ active NOTIFY changed)
    Q_PROPERTY(QString title MEMBER title_ NOTIFY changed)
    Q_PROPERTY(QString detail MEMBER detail_ NOTIFY changed)
    Q_PROPERTY(double progress MEMBER progress_ NOTIFY changed)

public:
    Downloads(Notices& notices, ModelSession& session);
    ~Downloads() override { cancel(); }

    /// Goes on from where an earlier download of the same link stopped.
    Q_INVOKABLE void start(const QString& link);
    /// The same, but hands the file to `then` in place of loading it.
    void fetch(const QString& link, const std::function<void(const QString& path)>& then);
    Q_INVOKABLE void startStarter() { start(catalogue_.rows().first().repository); }
    Q_INVOKABLE void cancel() { cancelled_ = true; }

    QAbstractItemModel* catalogue() { return &catalogue_; }
    [[nodiscard]] const QList<CatalogueRow>& catalogue_rows() const { return catalogue_.rows(); }
    [[nodiscard]] bool active() const { return active_; }
    [[nodiscard]] QString starter() const;

signals:
    void changed();

private:
    /// On the thread of `tasks_`.
    QString download(const QString& link);
    void show(const QString& title, qint64 done_bytes, qint64 total_bytes);
    void end();

    Notices& notices_;
    ModelSession& session_;
    RowModel<CatalogueRow> catalogue_;
    bool active_ = false;
    QString title_;
    QString detail_;
    double progress_ = 0;
    std::atomic<bool> cancelled_ = false;
    TaskQueue tasks_;
};

}  // namespace spillway::desktop
