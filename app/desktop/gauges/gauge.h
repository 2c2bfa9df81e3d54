#pragma once

#include <QtQml/qqmlregistration.h>

#include <QList>
#include <QObject>

namespace spillway::desktop {

/// One measurement against its ceiling, with a minute of history.
class Gauge : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("Monitor owns it")
    Q_PROPERTY(QString reading MEMBER reading_ NOTIFY textChanged)
    Q_PROPERTY(QString caption MEMBER caption_ NOTIFY textChanged)

public:
    static constexpr int history_samples = 120;

    /// `ceiling` is 0 where none is known.
    void add(double value, double ceiling);
    void describe(const QString& reading, const QString& caption);

    /// The mean of the last two seconds, or of as much of them as was busy. A streamed pass can
    /// outlast a sample, so single ones jump.
    [[nodiscard]] double recent() const;
    /// Each from 0 to 1, oldest first.
    [[nodiscard]] const QList<double>& heights() const { return heights_; }
    [[nodiscard]] double ceiling_height() const { return ceiling_height_; }

signals:
    void textChanged();
    /// Only when the change could be seen, so that an idle window is not drawn again.
    void historyChanged();

private:
    QString reading_;
    QString caption_;
    QList<double> values_;
    QList<double> heights_;
    double ceiling_height_ = 0;
};

}  // namespace spillway::desktop
