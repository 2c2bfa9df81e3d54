#pragma once

#include "device/cuda/handle.h"
#include "device/device.h"

namespace spillway::cuda {

class EventFence final : public Fence {
public:
    EventFence();
    bool reached() override;
    void wait() override;
    [[nodiscard]] cudaEvent_t event() const { return event_.get(); }

private:
    Event event_;
};

class StreamQueue final : public Queue {
public:
    StreamQueue();
    void copy(void* to, const void* from, size_t bytes) override;
    void record(Fence& fence) override;
    void wait_for(Fence& fence) override;
    void finish() override;
    [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

    /// Captures what `work` enqueues as a graph, and returns a function that launches it.
    std::function<void()> capture(const std::function<void()>& work);

private:
    Stream stream_;
};

}  // namespace spillway::cuda
