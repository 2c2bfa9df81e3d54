#pragma once

#include <QtQml/qqmlregistration.h>

#include <QObject>
#include <QStringList>
#include <functional>

namespace spillway::desktop {

/// One of several named options, as a drop-down shows them.
class Choice : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("A view model owns it")
    Q_PROPERTY(QStringList names MEMBER names_ NOTIFY changed)
    Q_PROPERTY(int current MEMBER current_ NOTIFY changed)

public:
    struct Option {
        QString name;
        bool current = false;
        std::function<void()> choose;
    };

    void offer(std::vector<Option> options);
    Q_INVOKABLE void choose(int index);

signals:
    void changed();

private:
    std::vector<Option> options_;
    QStringList names_;
    int current_ = -1;
};

}  // namespace spillway::desktop
