#pragma once

#include <cmath>
#include <cstring>
#include <span>
#include <string>

#include "spillway/error.h"

namespace spillway::testing {

/// |actual - expected| / |expected|. Infinite for a NaN or for different lengths.
inline double relative_error(std::span<const float> actual, std::span<const float> expected) {
    if (actual.size() != expected.size()) return HUGE_VAL;
    double error = 0;
    double norm = 0;
    for (size_t i = 0; i < actual.size(); ++i) {
        error += std::pow(static_cast<double>(actual[i]) - expected[i], 2);
        norm += std::pow(expected[i], 2);
    }
    const double ratio = std::sqrt(error / norm);
    return std::isnan(ratio) ? HUGE_VAL : ratio;
}

inline bool bit_identical(std::span<const float> a, std::span<const float> b) {
    return !a.empty() && a.size() == b.size() &&
           std::memcmp(a.data(), b.data(), a.size_bytes()) == 0;
}

/// The message of the Error that `work` throws; empty if it throws none.
template <class Work>
std::string error_message(Work&& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return {};
}

}  // namespace spillway::testing

/// Shows the figure if the check fails.
#define SPILLWAY_VERIFY_BELOW(value, limit)                                         \
    do {                                                                            \
        const double measured_value = (value);                                      \
        QVERIFY2(measured_value < (limit), std::to_string(measured_value).c_str()); \
    } while (false)

#define SPILLWAY_VERIFY_MENTIONS(text, part)                                      \
    do {                                                                          \
        const std::string whole_text = (text);                                    \
        QVERIFY2(whole_text.find(part) != std::string::npos, whole_text.c_str()); \
    } while (false)
