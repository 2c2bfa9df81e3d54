#pragma once

#include "device/cuda/handle.h"
#include "device/device.h"

namespace spillway::cuda {

class EventFence final : public Fence {
public:
    explicit EventFence(Card card);
    bool reached() override;
    void wait() override;
    void spin() override;
    /// Also makes the calling thread use the card.
    [[nodiscard]] cudaEvent_t event() const;

private:
    Card card_;
    Event event_;
};

class StreamQueue final : public Queue {
public:
    /// An urgent one gets the multiprocessors that fall free before the others do.
    enum Priority { Usual, Urgent };

    explicit StreamQueue(Card card, Priority priority = Usual);
    void copy(void* to, const void* from, size_t bytes) override;
    void copy_stripes(Stripes to, Stripes from, size_t bytes, size_t count) override;
    void record(Fence& fence) override;
    void wait_for(Fence& fence) override;
    void finish() override;
    Timestamp stamp() override;
    /// Also makes the calling thread use the card.
    [[nodiscard]] cudaStream_t stream() const;

    /// Captures what `work` enqueues as a graph, and returns a function that launches it.
    std::function<void()> capture(const std::function<void()>& work);

private:
    [[nodiscard]] Event timed_event() const;

    Card card_;
    Stream stream_;
    /// The same moment on the card's clock and on the host's; taken at the first stamp.
    Event origin_;
    std::chrono::steady_clock::time_point origin_time_;
};

}  // namespace spillway::cuda
