#include "desktop/gauges/sparkline.h"

#include <QPainter>

namespace spillway::desktop {

Sparkline::Sparkline(QQuickItem* parent) : QQuickPaintedItem(parent) {
    setAntialiasing(true);
    connect(this, &Sparkline::changed, this, &QQuickItem::update);
}

void Sparkline::set_gauge(Gauge* gauge) {
    if (!gauge_.isNull()) gauge_->disconnect(this);
    gauge_ = gauge;
    if (gauge != nullptr) connect(gauge, &Gauge::historyChanged, this, &QQuickItem::update);
    emit changed();
}

void Sparkline::paint(QPainter* painter) {
    if (gauge_.isNull() || gauge_->heights().isEmpty()) return;
    const auto y_of = [this](double share) { return 1.5 + (1 - share) * (height() - 3); };
    QColor faint = color_;
    faint.setAlphaF(0.4F);
    painter->setPen(QPen(faint, 1));
    painter->drawLine(QLineF(0, y_of(0), width(), y_of(0)));
    if (const double ceiling = gauge_->ceiling_height(); ceiling > 0) {
        painter->setPen(QPen(faint, 1, Qt::DashLine));
        painter->drawLine(QLineF(0, y_of(ceiling), width(), y_of(ceiling)));
    }

    const double step = width() / (Gauge::history_samples - 1);
    const double left = width() - step * static_cast<double>(gauge_->heights().size() - 1);
    QPolygonF line;
    for (const double share : gauge_->heights()) {
        line << QPointF(left + step * static_cast<double>(line.size()), y_of(share));
    }
    faint.setAlphaF(0.18F);
    painter->setPen(Qt::NoPen);
    painter->setBrush(faint);
    painter->drawPolygon(QPolygonF(line) << QPointF(width(), y_of(0)) << QPointF(left, y_of(0)));
    painter->setPen(QPen(color_, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter->drawPolyline(line);
}

}  // namespace spillway::desktop
