#include "desktop/shell/icon.h"

#include <QFile>
#include <QPainter>
#include <QSvgRenderer>

namespace spillway::desktop {

Icon::Icon(QQuickItem* parent) : QQuickPaintedItem(parent) {
    setAntialiasing(true);
    setImplicitSize(16, 16);
    connect(this, &Icon::changed, this, &QQuickItem::update);
}

void Icon::paint(QPainter* painter) {
    if (name_.isEmpty()) return;
    QFile file(":/icons/" + name_ + ".svg");
    if (!file.open(QIODevice::ReadOnly)) return qWarning("No icon named %s", qPrintable(name_));
    QSvgRenderer(file.readAll().replace("currentColor", color_.name().toLatin1()))
        .render(painter, boundingRect());
}

QIcon window_icon() {
    constexpr int size = 128;
    QPixmap picture(size, size);
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    QSvgRenderer(QString(":/icons/spillway.svg")).render(&painter);
    painter.end();
    return picture;
}

}  // namespace spillway::desktop
