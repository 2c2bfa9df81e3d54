#pragma once

#include <QIcon>
#include <QQuickPaintedItem>

namespace spillway::desktop {

/// One of the icons in resources/, in any colour and sharp at any scale.
class Icon : public QQuickPaintedItem {
    Q_OBJECT
    QML_ELEMENT
    Q_PROPERTY(QString name MEMBER name_ NOTIFY changed)
    Q_PROPERTY(QColor color MEMBER color_ NOTIFY changed)

public:
    explicit Icon(QQuickItem* parent = nullptr);
    void paint(QPainter* painter) override;

signals:
    void changed();

private:
    QString name_;
    QColor color_;
};

/// Drawn here, since the plugin with which QIcon reads SVG may not be installed.
QIcon window_icon();

}  // namespace spillway::desktop
