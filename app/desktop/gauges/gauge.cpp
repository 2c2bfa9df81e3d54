#include "desktop/gauges/gauge.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace spillway::desktop {

void Gauge::add(double value, double ceiling) {
    constexpr double height_steps = 100;
    values_.append(value);
    if (values_.size() > history_samples) values_.removeFirst();
    const double top = std::max(ceiling, *std::max_element(values_.cbegin(), values_.cend()));
    const auto height = [top](double amount) {
        return top > 0 ? std::round(amount / top * height_steps) / height_steps : 0;
    };
    QList<double> heights;
    for (const double sample : values_) heights.append(height(sample));
    if (heights == heights_ && height(ceiling) == ceiling_height_) return;
    heights_ = heights;
    ceiling_height_ = height(ceiling);
    emit historyChanged();
}

void Gauge::describe(const QString& reading, const QString& caption) {
    if (reading == reading_ && caption == caption_) return;
    reading_ = reading;
    caption_ = caption;
    emit textChanged();
}

double Gauge::recent() const {
    constexpr qsizetype recent_samples = 4;
    const auto end = values_.cend();
    const auto start = std::find_if(end - std::min(recent_samples, values_.size()), end,
                                    [](double value) { return value > 0; });
    return start == end ? 0 : std::accumulate(start, end, 0.0) / static_cast<double>(end - start);
}

}  // namespace spillway::desktop
