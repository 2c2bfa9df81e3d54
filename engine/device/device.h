// What the forward pass and the pipeline need from a processor and its memory.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "attention.h"
#include "candidates.h"
#include "delta_net.h"
#include "device/buffer.h"
#include "device/matmul.h"
#include "experts.h"
#include "spillway/error.h"

namespace spillway {

struct ExpertFetches;
struct HeadProducts;
struct Step;

/// A point in a queue. One that was never recorded counts as reached. Any thread may call.
class Fence {
public:
    virtual ~Fence() = default;
    [[nodiscard]] virtual bool reached() = 0;
    /// Blocks the calling thread, without spinning.
    virtual void wait() = 0;
    /// The same for a short wait, from which the thread must wake at once.
    virtual void spin() { wait(); }
};

/// Waits for a point in a queue, and tells when it was reached.
using Timestamp = std::function<std::chrono::steady_clock::time_point()>;

/// A timestamp of this moment, for work that has already run.
inline Timestamp stamp_now() {
    return [now = std::chrono::steady_clock::now()] { return now; };
}

/// Runs of memory that start a fixed distance apart.
struct Stripes {
    uint8_t* data = nullptr;
    size_t pitch = 0;
};

/// Runs work in the order given, possibly after the call has returned. One thread at a time.
class Queue {
public:
    virtual ~Queue() = default;
    /// Either side may be host or device memory, and must stay untouched until the copy has run.
    virtual void copy(void* to, const void* from, size_t bytes) = 0;
    /// The same for `count` runs of that length.
    virtual void copy_stripes(Stripes to, Stripes from, size_t bytes, size_t count) {
        for (size_t i = 0; i < count; ++i)
            copy(to.data + i * to.pitch, from.data + i * from.pitch, bytes);
    }
    /// Moves the fence to the present end of this queue.
    virtual void record(Fence& fence) = 0;
    /// Holds later work back until the point that the fence marks now; recording it again later
    /// changes nothing here.
    virtual void wait_for(Fence& fence) = 0;
    /// Blocks until all the work has run.
    virtual void finish() = 0;
    /// Marks the present end of this queue, for a timeline.
    virtual Timestamp stamp() = 0;
};

/// What the planner must know of a device.
struct DeviceTraits {
    std::string name;
    bool is_gpu = false;
    bool has_own_memory = false;  ///< False when device memory is simply RAM.
    size_t operand_element_bytes = 0;
    size_t allocation_step_bytes = 1;        ///< Allocations take a multiple of this.
    uint64_t runtime_bytes = 0;              ///< Device memory in use before the first `allocate`.
    uint64_t host_runtime_bytes = 0;         ///< RAM that the driver or the kernels need.
    uint64_t reserve_bytes = 0;              ///< Device memory that Auto leaves to other programs.
    uint64_t recording_bytes_per_layer = 0;  ///< Device memory that a recorded pass takes.
    std::optional<int> card;                 ///< Its number, for a GPU.
};

struct MemoryStatus {
    uint64_t total_bytes = 0;
    uint64_t free_bytes = 0;
    uint64_t own_bytes = 0;  ///< Held by this device; of RAM, by this process.
};

/// The PCIe link as it is now, and the best that card and slot allow.
struct LinkStatus {
    int generation = 0;
    int width = 0;
    int max_generation = 0;
    int max_width = 0;
};

/// `Device::allocate` found no room in the device's own memory.
class OutOfDeviceMemory : public Error {
public:
    using Error::Error;
};

/// Operations run on the compute queue and belong to the engine thread. Failures throw Error.
/// The device outlives every buffer, fence and recording that it made.
class Device : public Matmul {
public:
    [[nodiscard]] virtual const DeviceTraits& traits() const = 0;
    /// Any thread may call these two. Memory is that of the device if it has its own, else RAM.
    [[nodiscard]] virtual MemoryStatus memory() const = 0;
    [[nodiscard]] virtual std::optional<LinkStatus> link() const = 0;

    /// Zeroed device memory, aligned to 256 bytes.
    virtual Buffer allocate(size_t bytes) = 0;
    /// Readies memory from `allocate_pages` for fast copies. If the system refuses, the pages come
    /// back as they were and copies are merely slower. Any thread may call.
    virtual Buffer pin(Buffer pages) = 0;
    /// Whether operations can read such memory in place.
    [[nodiscard]] virtual bool is_mapped(const Buffer& pinned) const = 0;
    /// A little RAM that operations can read and write in place.
    virtual Buffer allocate_mapped(size_t bytes) = 0;

    virtual Queue& compute() = 0;
    /// Runs beside the compute queue.
    virtual Queue& transfer() = 0;
    virtual std::unique_ptr<Fence> make_fence() = 0;

    /// Where operations run during the call, a stop of this token makes them throw Interrupted,
    /// with their results unfinished.
    virtual void stop_on(const std::stop_token& /*stop*/) {}

    /// Returns a cheaper way to issue the operations of `work`, which it does not run. `work`
    /// issues the same operations each time, and uses neither queue directly.
    virtual std::function<void()> record(std::function<void()> work) = 0;

    virtual void add_normalized(const NormalizedSum& terms) = 0;
    /// out = in
    virtual void convert(Activations in, Operand out) = 0;
    /// out = activation(gate) * up
    virtual void apply_gate(Activations gate, Activations up, Activation activation,
                            Operand out) = 0;
    /// sum += bias, for each token.
    virtual void add_bias(Activations sum, const float* bias) = 0;
    /// values = limit * tanh(values / limit)
    virtual void soft_cap(Activations values, float limit) = 0;
    /// Treats and rotates the heads of `qkv`, which it may overwrite, stores the keys and values in
    /// the batch's slots, and gives out = softmax(q * K^T / sqrt(head size)) * V over the slots
    /// that each token sees. Query head h uses KV head h / (heads / kv_heads).
    virtual void attend(Activations qkv, const AttentionSettings& settings, BatchView batch,
                        KvView cache, Operand out) = 0;
    virtual void move_slots(KvView cache, HeadShape shape, const SlotMoves& moves) = 0;

    /// Takes tokens through a layer's `state`, which counts as zero at the start of a
    /// text. It may overwrite `projected`, whose width is a multiple of four.
    virtual void run_delta_net(Activations projected, const DeltaNetSettings& net, BatchView batch,
                               float* state, Operand out) = 0;

    /// See steps/step.h.
    virtual void run_step(const Step& step) = 0;
    /// steps::FetchExperts, after the operations and the fetches so far, but beside the operations
    /// that follow. A recording must end with a `join_aside`.
    virtual void fetch_aside(const ExpertFetches* fetches) = 0;
    /// Holds the compute queue back until those fetches have ended.
    virtual void join_aside() = 0;
    virtual void project_heads(const HeadProducts& products) = 0;

    /// Normalises, scores the experts with `router`, which is F32, and chooses.
    virtual void route(const Normalization& in, const WeightMatrix& router,
                       const Routing& routing) = 0;
    /// Fills the results of the choices whose expert has an address in `table`, which is in device
    /// memory. A result does not depend on which others are computed with it.
    virtual void apply_experts(const ExpertWork& work, const ExpertShape& shape,
                               const uint8_t* const* table) = 0;
    /// sum += mixture
    virtual void mix_experts(const Mixture& mixture, Activations sum) = 0;

    /// Fills out[tokens][count] with each row's largest logits, largest first; of equals, the lower
    /// token. The first is not finite if any logit is NaN. `count` is at most max_candidates and
    /// the width.
    virtual void top_candidates(Activations logits, int count, Candidate* out) = 0;

    /// Copies a multiple of four bytes from or to mapped RAM, sooner than the queue's own `copy`
    /// and without waiting behind any upload.
    virtual void copy_mapped(void* to, const void* from, size_t bytes) = 0;

    /// Reads a multiple of 256 bytes and does nothing else: the yardstick for the operations above.
    virtual void read_memory(const Buffer& buffer) = 0;
};

}  // namespace spillway
