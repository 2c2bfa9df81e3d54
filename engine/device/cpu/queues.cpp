#include "device/cpu/queues.h"

#include <atomic>
#include <cstring>

namespace spillway {

class CpuTransferQueue::CopyCount final : public Fence {
public:
    explicit CopyCount(CpuTransferQueue& queue) : queue_(queue) {}

    bool reached() override { return queue_.has_done(copies_); }
    void wait() override { queue_.wait_until_done(copies_); }
    void move_to(uint64_t copies) { copies_ = copies; }

private:
    CpuTransferQueue& queue_;
    std::atomic<uint64_t> copies_ = 0;
};

CpuTransferQueue::CpuTransferQueue() : thread_([this] { serve(); }) {}

CpuTransferQueue::~CpuTransferQueue() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    copy_given_.notify_one();
    thread_.join();
}

void CpuTransferQueue::copy(void* to, const void* from, size_t bytes) {
    if (bytes != 0) give([=] { std::memmove(to, from, bytes); });
}

Timestamp CpuTransferQueue::stamp() {
    const auto time = std::make_shared<std::chrono::steady_clock::time_point>();
    give([time] { *time = std::chrono::steady_clock::now(); });
    return [this, time, copies = copies_given()] {
        wait_until_done(copies);
        return *time;
    };
}

void CpuTransferQueue::give(std::function<void()> copy) {
    {
        const std::lock_guard lock(mutex_);
        waiting_.push_back(std::move(copy));
    }
    copy_given_.notify_one();
}

void CpuTransferQueue::record(Fence& fence) {
    dynamic_cast<CopyCount&>(fence).move_to(copies_given());
}

void CpuTransferQueue::wait_for(Fence& /*fence*/) {
    // The fence marks either compute, which has run, or copies that are ahead in this queue.
}

void CpuTransferQueue::finish() {
    wait_until_done(copies_given());
}

std::unique_ptr<Fence> CpuTransferQueue::make_fence() {
    return std::make_unique<CopyCount>(*this);
}

void CpuTransferQueue::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        copy_given_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
        if (waiting_.empty()) return;
        const std::function<void()> next = std::move(waiting_.front());
        lock.unlock();
        next();
        lock.lock();
        waiting_.pop_front();
        ++done_;
        copy_done_.notify_all();
    }
}

uint64_t CpuTransferQueue::copies_given() {
    const std::lock_guard lock(mutex_);
    return done_ + waiting_.size();
}

bool CpuTransferQueue::has_done(uint64_t copies) {
    const std::lock_guard lock(mutex_);
    return done_ >= copies;
}

void CpuTransferQueue::wait_until_done(uint64_t copies) {
    std::unique_lock lock(mutex_);
    copy_done_.wait(lock, [&] { return done_ >= copies; });
}

void CpuComputeQueue::copy(void* to, const void* from, size_t bytes) {
    if (bytes != 0) std::memmove(to, from, bytes);
}

void CpuComputeQueue::record(Fence& fence) {
    dynamic_cast<CpuTransferQueue::CopyCount&>(fence).move_to(0);
}

}  // namespace spillway
