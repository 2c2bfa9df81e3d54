#pragma once

#include <atomic>
#include <cstdint>

namespace spillway {

/// Running totals of transfers that have finished. Any thread may read them.
struct Traffic {
    std::atomic<uint64_t> uploaded_bytes = 0;
    std::atomic<uint64_t> disk_bytes = 0;
    std::atomic<uint64_t> disk_busy_ns = 0;  ///< Time with at least one read in flight.

    /// Bytes a second while the disk had work; 0 before the first read.
    [[nodiscard]] double disk_rate() const {
        const uint64_t busy_ns = disk_busy_ns;
        return busy_ns == 0 ? 0
                            : 1e9 * static_cast<double>(disk_bytes) / static_cast<double>(busy_ns);
    }
};

}  // namespace spillway
