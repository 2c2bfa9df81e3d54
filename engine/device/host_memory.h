#pragma once

#include "device/device.h"

namespace spillway {

/// RAM as this process may use it: MemTotal and MemAvailable, each cut to the cgroup's limit.
MemoryStatus host_memory();

/// The resident set of this process, now and at its largest.
uint64_t resident_set_bytes();
uint64_t peak_resident_set_bytes();

}  // namespace spillway
