// Numbers as the window writes them.
#pragma once

#include <QString>

namespace spillway::desktop {

/// Anything less would be written as 1.0, which is no news.
constexpr double least_notable_tokens_per_pass = 1.05;

/// Two or three significant digits: "0.19", "2.4", "180".
QString short_number(double value);
/// In binary units, as memory is sold: "21.4 GiB".
QString size_text(uint64_t bytes);
/// In decimal units, as links are rated: "24.8 GB/s".
QString rate_text(double bytes_per_s);
/// Rounded up: "5 s", "3 min".
QString time_left_text(double seconds);
/// "4,096 tokens", "1 layer".
QString counted(qint64 count, const QString& noun);

}  // namespace spillway::desktop
