#pragma once

#include <QtQml/qqmlregistration.h>

#include <QObject>
#include <QStringList>
#include <QTimer>
#include <functional>

namespace spillway::desktop {

/// What the window tells the user: problems and milder warnings, which stay until dismissed, and
/// a passing toast.
class Notices : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("App owns it")
    Q_PROPERTY(QString problem READ problem NOTIFY changed)
    Q_PROPERTY(QString warning MEMBER warning_ NOTIFY changed)
    Q_PROPERTY(QString toast MEMBER toast_ NOTIFY changed)
    Q_PROPERTY(bool canUndo READ can_undo NOTIFY changed)

public:
    Notices();

    void report(const QString& problem);
    /// Takes the place of the last warning.
    Q_INVOKABLE void warn(const QString& warning);
    void tell(const QString& toast, std::function<void()> undo = {});
    /// A callback that reports.
    [[nodiscard]] std::function<void(const QString&)> reporter();

    [[nodiscard]] QString problem() const { return problems_.join('\n'); }
    [[nodiscard]] bool can_undo() const { return undo_ != nullptr; }
    Q_INVOKABLE void dismiss();
    Q_INVOKABLE void undo();

signals:
    void changed();

private:
    QStringList problems_;
    QString warning_;
    QString toast_;
    std::function<void()> undo_;
    QTimer toast_timer_;
};

}  // namespace spillway::desktop
