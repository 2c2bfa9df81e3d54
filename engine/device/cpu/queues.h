// The CPU's two queues. Compute runs during the call, so a fence can only ever be waiting for the
// transfer queue, and is simply a count of its copies.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "device/device.h"

namespace spillway {

/// Copies on a thread of its own.
class CpuTransferQueue final : public Queue {
public:
    CpuTransferQueue();
    /// Runs the copies that are left.
    ~CpuTransferQueue() override;
    CpuTransferQueue(const CpuTransferQueue&) = delete;
    CpuTransferQueue& operator=(const CpuTransferQueue&) = delete;

    void copy(void* to, const void* from, size_t bytes) override;
    void record(Fence& fence) override;
    void wait_for(Fence& fence) override;
    void finish() override;
    Timestamp stamp() override;

    /// A fence for this queue and for the compute queue.
    std::unique_ptr<Fence> make_fence();

private:
    class CopyCount;
    friend class CpuComputeQueue;

    void give(std::function<void()> copy);
    void serve();
    [[nodiscard]] uint64_t copies_given();
    [[nodiscard]] bool has_done(uint64_t copies);
    void wait_until_done(uint64_t copies);

    std::mutex mutex_;
    std::condition_variable copy_given_;
    std::condition_variable copy_done_;
    std::deque<std::function<void()>> waiting_;  ///< The first may be running.
    uint64_t done_ = 0;
    bool closing_ = false;
    std::thread thread_;
};

class CpuComputeQueue final : public Queue {
public:
    void copy(void* to, const void* from, size_t bytes) override;
    void record(Fence& fence) override;
    void wait_for(Fence& fence) override { fence.wait(); }
    void finish() override {}
    Timestamp stamp() override { return stamp_now(); }
};

}  // namespace spillway
