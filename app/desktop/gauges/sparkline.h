#pragma once

#include <QPointer>
#include <QQuickPaintedItem>

#include "desktop/gauges/gauge.h"

namespace spillway::desktop {

/// Draws a gauge's history, newest on the right, under a dashed line at its ceiling.
class Sparkline : public QQuickPaintedItem {
    Q_OBJECT
    QML_ELEMENT
    Q_PROPERTY(spillway::desktop::Gauge* gauge READ gauge WRITE set_gauge NOTIFY changed)
    Q_PROPERTY(QColor color MEMBER color_ NOTIFY changed)

public:
    explicit Sparkline(QQuickItem* parent = nullptr);
    void paint(QPainter* painter) override;

    [[nodiscard]] Gauge* gauge() const { return gauge_; }
    void set_gauge(Gauge* gauge);

signals:
    void changed();

private:
    QPointer<Gauge> gauge_;
    QColor color_;
};

}  // namespace spillway::desktop
