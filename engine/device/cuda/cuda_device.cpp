#include "device/cuda/cuda_device.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "cuda/launch.h"
#include "cuda/steps.h"
#include "cuda/top_candidates.h"
#include "device/cuda/cards.h"
#include "device/cuda/cuda_queue.h"
#include "device/cuda/nvml.h"
#include "spillway/size_text.h"

namespace spillway::cuda {
namespace {

constexpr uint64_t mebibyte = uint64_t{1} << 20;
constexpr uint64_t allocation_step = 2 * mebibyte;
/// Assumed for the context where NVML cannot measure it, and the most that a measurement may say:
/// another program may allocate meanwhile.
constexpr uint64_t max_context_bytes = 640 * mebibyte;
/// Kernels take VRAM when first used.
constexpr uint64_t late_runtime_bytes = 32 * mebibyte;
constexpr uint64_t driver_host_bytes = 320 * mebibyte;
/// cuda_kernels_benchmark measures 14 KiB, and once 29.
constexpr uint64_t recording_bytes_per_layer = 32 << 10;
/// What Auto leaves to other programs. A desktop's needs move by hundreds of MiB.
constexpr uint64_t reserve_bytes = 512 * mebibyte;
constexpr uint64_t display_reserve_bytes = 1024 * mebibyte;

/// Creates the process's context on a card, once, and returns the VRAM that it took.
uint64_t context_bytes(Card card, const Nvml& nvml) {
    static std::mutex mutex;
    static std::map<int, uint64_t> measured;
    const std::scoped_lock lock(mutex);
    if (!measured.contains(card.index)) {
        const auto before = nvml.memory();
        card.use();
        const auto after = nvml.memory();
        const bool grew = before && after && after->used_bytes > before->used_bytes;
        measured[card.index] =
            grew ? std::min(after->used_bytes - before->used_bytes, max_context_bytes)
                 : max_context_bytes;
    }
    return measured[card.index];
}

class CudaDevice final : public Device {
public:
    CudaDevice(const FoundCard& found, const CudaOptions& options)
        : card_{found.index},
          nvml_(found.pci_bus_id.c_str()),
          own_bytes_(context_bytes(card_, nvml_)),
          compute_(card_),
          transfer_(card_) {
        const cudaDeviceProp& card = found.properties;
        const int architecture = load_kernels(found);
        const auto shared_bytes = static_cast<int>(card.sharedMemPerMultiprocessor);
        const size_t partial_bytes = card.multiProcessorCount * partial_bytes_per_multiprocessor;
        const size_t arrivals =
            static_cast<size_t>(card.multiProcessorCount) * partials_per_multiprocessor;
        workspace_ = allocate(partial_bytes + arrivals * sizeof(uint32_t));
        launch_ = {.stream = compute_.stream(),
                   .multiprocessors = card.multiProcessorCount,
                   .partials = workspace_.as<float>(),
                   .arrivals = workspace_.as<uint32_t>(partial_bytes),
                   .card = found.index,
                   .shared_bytes = shared_bytes,
                   .usable_shared_bytes =
                       std::min(shared_bytes, options.shared_memory_bytes.value_or(shared_bytes)),
                   .overlaps_kernels = architecture >= 90};
        traits_ = {.name = card.name,
                   .is_gpu = true,
                   .has_own_memory = true,
                   .operand_element_bytes = 2,
                   .allocation_step_bytes = allocation_step,
                   .runtime_bytes = own_bytes_ + late_runtime_bytes,
                   .host_runtime_bytes = driver_host_bytes,
                   .reserve_bytes = nvml_.drives_display() ? display_reserve_bytes : reserve_bytes,
                   .recording_bytes_per_layer = recording_bytes_per_layer,
                   .card = found.index};
    }

    [[nodiscard]] const DeviceTraits& traits() const override { return traits_; }

    [[nodiscard]] MemoryStatus memory() const override {
        card_.use();
        size_t free = 0;
        size_t total = 0;
        check(cudaMemGetInfo(&free, &total), "reporting its memory");
        return {total, free, own_bytes_};
    }

    [[nodiscard]] std::optional<LinkStatus> link() const override { return nvml_.link(); }

    Buffer allocate(size_t bytes) override {
        card_.use();
        const uint64_t taken = round_up(bytes, allocation_step);
        void* data = nullptr;
        const cudaError_t status = cudaMalloc(&data, round_up(bytes, 16));
        if (status == cudaErrorMemoryAllocation) {
            static_cast<void>(cudaGetLastError());
            throw OutOfDeviceMemory(fmt::format(
                "The GPU has no room for another {}; another program may be using its memory.",
                size_text(taken)));
        }
        check(status, "allocating memory");
        own_bytes_ += taken;
        Buffer buffer(static_cast<uint8_t*>(data), bytes, [this, taken](uint8_t* memory) {
            card_.use_for_cleanup();
            log_failure(cudaFree(memory), "freeing memory");
            own_bytes_ -= taken;
        });
        check(cudaMemsetAsync(data, 0, bytes, compute_.stream()), "clearing memory");
        compute_.finish();
        return buffer;
    }

    Buffer pin(Buffer pages) override {
        card_.use();
        const cudaError_t status =
            cudaHostRegister(pages.data(), pages.bytes(), cudaHostRegisterDefault);
        if (status != cudaSuccess) {
            if (has_failed_to_pin_.exchange(true)) {
                static_cast<void>(cudaGetLastError());
            } else {
                log_failure(status, "pinning RAM, so uploads will be slower");
            }
            return pages;
        }
        const auto owner = std::make_shared<Buffer>(std::move(pages));
        return {owner->data(), owner->bytes(), [owner, card = card_](uint8_t* memory) {
                    card.use_for_cleanup();
                    log_failure(cudaHostUnregister(memory), "unpinning RAM");
                    *owner = {};
                }};
    }

    [[nodiscard]] bool is_mapped(const Buffer& pinned) const override {
        card_.use();
        cudaPointerAttributes memory{};
        check(cudaPointerGetAttributes(&memory, pinned.data()), "looking at pinned RAM");
        return memory.type == cudaMemoryTypeHost && memory.devicePointer == pinned.data();
    }

    Buffer allocate_mapped(size_t bytes) override {
        card_.use();
        void* data = nullptr;
        check(cudaHostAlloc(&data, bytes, cudaHostAllocMapped), "sharing RAM with the CPU");
        return {static_cast<uint8_t*>(data), bytes, [card = card_](uint8_t* memory) {
                    card.use_for_cleanup();
                    log_failure(cudaFreeHost(memory), "freeing shared RAM");
                }};
    }

    Queue& compute() override { return compute_; }
    Queue& transfer() override { return transfer_; }
    std::unique_ptr<Fence> make_fence() override { return std::make_unique<EventFence>(card_); }

    std::function<void()> record(std::function<void()> work) override {
        return compute_.capture([&] {
            try {
                work();
            } catch (...) {
                join_aside();  // A capture cannot end with a stream still forked.
                throw;
            }
        });
    }

    void normalize(Activations in, const float* weight, float epsilon, Operand out) override {
        check(cuda::normalize(context(in.tokens), in, weight, epsilon, out), "normalising");
    }

    void add_normalized(const NormalizedSum& terms) override {
        check(cuda::add_normalized(context(terms.in.tokens), terms), "normalising");
    }

    void convert(Activations in, Operand out) override {
        check(cuda::convert(context(in.tokens), in, out), "converting");
    }

    void apply_gate(Activations gate, Activations up, Activation activation, Operand out) override {
        check(cuda::apply_gate(context(gate.tokens), gate, up, activation, out), "applying a gate");
    }

    void add_bias(Activations sum, const float* bias) override {
        check(cuda::add_bias(context(sum.tokens), sum, bias), "adding a bias");
    }

    void soft_cap(Activations values, float limit) override {
        check(cuda::soft_cap(context(values.tokens), values, limit), "capping logits");
    }

    void project(Operand in, std::span<const WeightMatrix> weights, Activations out) override {
        check(cuda::project(context(in.tokens), in, weights, out), "multiplying");
    }

    void project_add(Operand in, const WeightMatrix& weights, Activations sum) override {
        check(cuda::project_add(context(in.tokens), in, weights, sum), "multiplying");
    }

    void project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                       Activation activation, Operand out) override {
        check(cuda::project_gated(context(in.tokens), in, gate, up, activation, out),
              "multiplying");
    }

    void norm_project(const Normalization& in, std::span<const WeightMatrix> weights,
                      Activations out) override {
        check(cuda::project(context(in.out.tokens), in.out, weights, out, in), "multiplying");
    }

    void norm_project_gated(const Normalization& in, const WeightMatrix& gate,
                            const WeightMatrix& up, Activation activation, Operand out) override {
        check(cuda::project_gated(context(in.out.tokens), in.out, gate, up, activation, out, in),
              "multiplying");
    }

    void attend(Activations qkv, const AttentionSettings& settings, BatchView batch, KvView cache,
                Operand out) override {
        // Attention reads where the batch lies without waiting, and an indexer may have just
        // written that.
        LaunchContext own = context(batch.tokens);
        if (std::exchange(has_picked_blocks_, false)) own.overlaps_kernels = false;
        check(cuda::attend(own, qkv, settings, batch, cache, out), "computing attention");
        if (settings.gated)
            check(gate_heads(context(qkv.tokens), qkv, settings.shape.size, out),
                  "applying a gate");
    }

    void move_slots(KvView cache, HeadShape shape, const SlotMoves& moves) override {
        check(cuda::move_slots(context(), cache, shape, moves), "compacting the KV cache");
    }

    void run_delta_net(Activations projected, const DeltaNetSettings& net, BatchView batch,
                       float* state, Operand out) override {
        check(cuda::run_delta_net(context(projected.tokens), projected, net, batch, state, out),
              "running a recurrent layer");
    }

    void run_step(const Step& step) override {
        has_picked_blocks_ = std::holds_alternative<steps::PickBlocks>(step);
        check(cuda::run_step(context(), step), "running a step of a layer");
    }

    void fetch_aside(const ExpertFetches* fetches) override {
        if (!aside_) aside_.emplace(card_);
        compute_.record(aside_->forked);
        aside_->queue.wait_for(aside_->forked);
        launch_.busy_multiprocessors = fetching_multiprocessors;
        LaunchContext own = context();
        own.stream = aside_->queue.stream();
        check(cuda::fetch_aside(own, fetches), "fetching experts");
    }

    void join_aside() override {
        if (std::exchange(launch_.busy_multiprocessors, 0) == 0) return;
        aside_->queue.record(aside_->joined);
        compute_.wait_for(aside_->joined);
    }

    void project_heads(const HeadProducts& products) override {
        check(cuda::project_heads(context(products.in.tokens), products), "multiplying");
    }

    void route(const Normalization& in, const WeightMatrix& router,
               const Routing& routing) override {
        check(cuda::route(context(in.in.tokens), in, router, routing), "choosing experts");
    }

    void apply_experts(const ExpertWork& work, const ExpertShape& shape,
                       const uint8_t* const* table) override {
        check(cuda::apply_experts(context(work.in.tokens), work, shape, table), "running experts");
    }

    void mix_experts(const Mixture& mixture, Activations sum) override {
        check(cuda::mix_experts(context(sum.tokens), mixture, sum), "adding up experts");
    }

    void top_candidates(Activations logits, int count, Candidate* out) override {
        check(cuda::top_candidates(context(), logits, count, out), "choosing the likeliest tokens");
    }

    void copy_mapped(void* to, const void* from, size_t bytes) override {
        check(cuda::copy_mapped(context(), to, from, bytes), "exchanging data with the CPU");
    }

    void read_memory(const Buffer& buffer) override {
        check(cuda::read_memory(context(), buffer.data(), buffer.bytes()), "reading its memory");
    }

private:
    /// For an operation on so many tokens. The kernels of a large batch are faster one by one.
    [[nodiscard]] LaunchContext context(int tokens = 1) const {
        constexpr int max_overlapped_tokens = 64;
        card_.use();
        LaunchContext result = launch_;
        if (tokens > max_overlapped_tokens) result.overlaps_kernels = false;
        return result;
    }

    struct Aside {
        explicit Aside(Card card) : queue(card, StreamQueue::Urgent), forked(card), joined(card) {}
        StreamQueue queue;
        EventFence forked;
        EventFence joined;
    };

    Card card_;
    Nvml nvml_;
    std::atomic<uint64_t> own_bytes_;
    std::atomic<bool> has_failed_to_pin_ = false;  ///< Which is worth one warning.
    StreamQueue compute_;
    StreamQueue transfer_;
    std::optional<Aside> aside_;  ///< From its first use.
    Buffer workspace_;
    LaunchContext launch_;
    bool has_picked_blocks_ = false;
    DeviceTraits traits_;
};

}  // namespace
}  // namespace spillway::cuda

namespace spillway {

std::unique_ptr<Device> make_cuda_device(const CudaOptions& options) {
    return std::make_unique<cuda::CudaDevice>(cuda::choose_card(options.card), options);
}

}  // namespace spillway
