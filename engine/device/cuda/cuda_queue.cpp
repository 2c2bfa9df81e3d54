#include "device/cuda/cuda_queue.h"

#include <algorithm>

namespace spillway::cuda {
namespace {

Event make_event(Card card, unsigned flags) {
    card.use();
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, flags), "creating an event");
    return {event, {card}};
}

}  // namespace

EventFence::EventFence(Card card)
    : card_(card), event_(make_event(card, cudaEventDisableTiming | cudaEventBlockingSync)) {}

cudaEvent_t EventFence::event() const {
    card_.use();
    return event_.get();
}

bool EventFence::reached() {
    const cudaError_t status = cudaEventQuery(event());
    if (status == cudaErrorNotReady) return false;
    check(status, "working");
    return true;
}

void EventFence::wait() {
    check(cudaEventSynchronize(event()), "working");
}

void EventFence::spin() {
    while (!reached()) continue;
}

StreamQueue::StreamQueue(Card card, Priority priority) : card_(card) {
    card.use();
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority == Urgent ? -1 : 0),
          "creating a stream");
    stream_ = {stream, {card}};
}

cudaStream_t StreamQueue::stream() const {
    card_.use();
    return stream_.get();
}

void StreamQueue::copy(void* to, const void* from, size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "copying");
}

void StreamQueue::copy_stripes(Stripes to, Stripes from, size_t bytes, size_t count) {
    // CUDA takes no pitch beyond 2 GiB.
    if (count == 1 || std::max(to.pitch, from.pitch) > INT32_MAX)
        return Queue::copy_stripes(to, from, bytes, count);
    check(cudaMemcpy2DAsync(to.data, to.pitch, from.data, from.pitch, bytes, count,
                            cudaMemcpyDefault, stream()),
          "copying");
}

void StreamQueue::record(Fence& fence) {
    check(cudaEventRecord(static_cast<EventFence&>(fence).event(), stream()), "recording an event");
}

void StreamQueue::wait_for(Fence& fence) {
    check(cudaStreamWaitEvent(stream(), static_cast<EventFence&>(fence).event()),
          "ordering its work");
}

void StreamQueue::finish() {
    check(cudaStreamSynchronize(stream()), "working");
}

Event StreamQueue::timed_event() const {
    Event event = make_event(card_, cudaEventDefault);
    check(cudaEventRecord(event.get(), stream()), "recording an event");
    return event;
}

Timestamp StreamQueue::stamp() {
    if (!origin_) {
        origin_ = timed_event();
        finish();
        origin_time_ = std::chrono::steady_clock::now();
    }
    return [this, event = std::make_shared<Event>(timed_event())] {
        card_.use();
        float milliseconds = 0;
        check(cudaEventSynchronize(event->get()), "working");
        check(cudaEventElapsedTime(&milliseconds, origin_.get(), event->get()),
              "reading its clock");
        return origin_time_ + std::chrono::nanoseconds(static_cast<int64_t>(1e6 * milliseconds));
    };
}

std::function<void()> StreamQueue::capture(const std::function<void()>& work) {
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), "recording a pass");
    std::exception_ptr failure;
    try {
        work();
    } catch (...) {
        failure = std::current_exception();  // The capture must end whatever happened.
    }
    cudaGraph_t raw_graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream(), &raw_graph);
    const Graph graph(raw_graph, {card_});
    if (failure) {
        log_failure(status, "recording a pass");
        std::rethrow_exception(failure);
    }
    check(status, "recording a pass");

    cudaGraphExec_t raw_exec = nullptr;
    check(cudaGraphInstantiate(&raw_exec, graph.get(), cudaGraphInstantiateFlagUseNodePriority),
          "preparing a recorded pass");
    return [this, exec = std::make_shared<GraphExec>(raw_exec, GraphExec::deleter_type{card_})] {
        check(cudaGraphLaunch(exec->get(), stream()), "replaying a pass");
    };
}

}  // namespace spillway::cuda
