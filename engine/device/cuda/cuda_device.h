#pragma once

#include <memory>

#include "device/device.h"

namespace spillway {

/// Opens the first card. Throws Error, saying why, if there is none that Spillway can use.
std::unique_ptr<Device> make_cuda_device();

}  // namespace spillway
