#pragma once

#include <algorithm>
#include <atomic>

#include "device/watched_device.h"

namespace spillway::testing {

/// A device with memory of its own, which a test can take away or make fail. Any thread may call
/// the methods that do so.
class StandInCard final : public WatchedDevice {
public:
    StandInCard(std::shared_ptr<Device> inner, bool claims_to_be_gpu)
        : WatchedDevice(std::move(inner),
                        [this](Queue& /*queue*/, const char* /*name*/, const auto& work) {
                            if (broken_) throw Error("The GPU failed while working.");
                            work();
                        }),
          traits_(WatchedDevice::traits()) {
        traits_.is_gpu = claims_to_be_gpu;
    }

    /// Another program takes all but `bytes` of the memory, counting what the engine holds.
    void leave_only(uint64_t bytes) { room_bytes_ = bytes; }
    void set_broken(bool broken) { broken_ = broken; }

    [[nodiscard]] const DeviceTraits& traits() const override { return traits_; }

    [[nodiscard]] MemoryStatus memory() const override {
        MemoryStatus status = WatchedDevice::memory();
        const uint64_t room = std::max(room_bytes_.load(), status.own_bytes) - status.own_bytes;
        status.free_bytes = std::min(status.free_bytes, room);
        return status;
    }

    Buffer allocate(size_t bytes) override {
        if (bytes > memory().free_bytes) throw OutOfDeviceMemory("The card is full.");
        return WatchedDevice::allocate(bytes);
    }

private:
    DeviceTraits traits_;
    std::atomic<uint64_t> room_bytes_ = UINT64_MAX;
    std::atomic<bool> broken_ = false;
};

}  // namespace spillway::testing
