#pragma once

#include "device/device.h"

namespace spillway {

/// Zeroed RAM from which the device copies fast. Any thread may call.
Buffer allocate_pinned(Device& device, uint64_t bytes);

}  // namespace spillway
