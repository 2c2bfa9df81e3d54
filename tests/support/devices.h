#pragma once

#include <QTest>

#include <memory>
#include <optional>
#include <string>

#include "device/cuda/cuda_device.h"
#include "spillway/error.h"
#include "spillway/types.h"

namespace spillway::testing {

/// Why there is no GPU to test on; nothing if there is one.
inline const std::optional<std::string>& why_no_gpu() {
    static const std::optional<std::string> reason = []() -> std::optional<std::string> {
        try {
            make_cuda_device();
            return std::nullopt;
        } catch (const Error& error) {
            return error.what();
        }
    }();
    return reason;
}

/// The rows of a test that runs on each device; it starts with SPILLWAY_FETCH_DEVICE.
inline void add_device_rows() {
    QTest::addColumn<bool>("on_gpu");
    QTest::newRow("cpu") << false;
    QTest::newRow("cuda") << true;
}

}  // namespace spillway::testing

#define SPILLWAY_REQUIRE_GPU() \
    if (const auto& reason = spillway::testing::why_no_gpu()) QSKIP(reason->c_str())

/// Declares `device`, a DeviceChoice.
#define SPILLWAY_FETCH_DEVICE()           \
    QFETCH(bool, on_gpu);                 \
    if (on_gpu) {                         \
        SPILLWAY_REQUIRE_GPU();           \
    }                                     \
    const spillway::DeviceChoice device = \
        on_gpu ? spillway::DeviceChoice::Cuda : spillway::DeviceChoice::Cpu
