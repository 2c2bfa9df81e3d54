#include "desktop/common/wording.h"

#include <QLocale>
#include <cmath>

namespace spillway::desktop {

QString short_number(double value) {
    if (value == 0 || value >= 99.95) return QString::number(value, 'f', 0);
    return QString::number(value, 'f', value < 0.995 ? 2 : 1);
}

QString size_text(uint64_t bytes) {
    constexpr double unit_step = 1024;
    if (bytes == 0) return "0";
    double value = static_cast<double>(bytes) / unit_step;
    for (const char* unit : {" KiB", " MiB"}) {
        if (value < 1000) return short_number(value) + unit;
        value /= unit_step;
    }
    return short_number(value) + " GiB";
}

QString rate_text(double bytes_per_s) {
    if (bytes_per_s < 1e9) return QString::number(bytes_per_s / 1e6, 'f', 0) + " MB/s";
    return short_number(bytes_per_s / 1e9) + " GB/s";
}

QString time_left_text(double seconds) {
    if (seconds < 100) return QString::number(std::ceil(seconds)) + " s";
    return QString::number(std::ceil(seconds / 60)) + " min";
}

QString counted(qint64 count, const QString& noun) {
    return QLocale(QLocale::English).toString(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace spillway::desktop
