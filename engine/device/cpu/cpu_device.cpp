#include "device/cpu_device.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "cpu/delta_rule.h"
#include "cpu/routing.h"
#include "cpu/token_ops.h"
#include "cpu/top_candidates.h"
#include "device/cpu/products.h"
#include "device/cpu/queues.h"
#include "device/host_cores.h"
#include "device/host_memory.h"
#include "spillway/error.h"
#include "steps/step.h"

namespace spillway {
namespace {

DeviceTraits describe_cpu(cpu::InstructionSet set, int threads, bool has_pool) {
    // The kernels' scratch for the widest matrices in use, those of a 70B model.
    constexpr uint64_t shared_scratch_bytes = 14 << 20;
    constexpr uint64_t thread_scratch_bytes = 1 << 20;
    return {.name = "CPU (" + std::to_string(threads) +
                    (threads == 1 ? " thread, " : " threads, ") + cpu::name_of(set) + ")",
            .has_own_memory = has_pool,
            .operand_element_bytes = sizeof(float),
            .allocation_step_bytes = 4096,
            .host_runtime_bytes = shared_scratch_bytes + threads * thread_scratch_bytes};
}

float* row_of(Activations activations, int token) {
    return activations.data + static_cast<size_t>(token) * activations.width;
}

class CpuDevice final : public Device {
public:
    CpuDevice(cpu::InstructionSet set, int threads, const CpuDeviceOptions& options)
        : traits_(describe_cpu(set, threads, options.pool_bytes.has_value())),
          pool_bytes_(options.pool_bytes),
          kernels_(cpu::kernel_set(set)),
          threads_(threads, options.spin_time),
          products_(kernels_, threads_),
          attention_scratch_(threads) {}

    [[nodiscard]] const DeviceTraits& traits() const override { return traits_; }
    [[nodiscard]] std::optional<LinkStatus> link() const override { return std::nullopt; }
    [[nodiscard]] MemoryStatus memory() const override {
        return pool_bytes_
                   ? MemoryStatus{*pool_bytes_, *pool_bytes_ - allocated_bytes_, allocated_bytes_}
                   : host_memory();
    }

    Buffer allocate(size_t bytes) override {
        if (!pool_bytes_ || bytes == 0) return allocate_pages(bytes);
        const uint64_t taken = round_up(bytes, traits_.allocation_step_bytes);
        const uint64_t free = memory().free_bytes;
        if (bytes > free || taken > free) {
            throw OutOfDeviceMemory("The VRAM budget has " + std::to_string(free) +
                                    " bytes left, and " + std::to_string(bytes) +
                                    " are needed. Raise it, or shorten the context.");
        }
        auto pages = std::make_shared<Buffer>(allocate_pages(bytes));
        allocated_bytes_ += taken;
        return {pages->data(), bytes, [this, pages, taken](uint8_t* /*data*/) {
                    *pages = {};
                    allocated_bytes_ -= taken;
                }};
    }

    Buffer pin(Buffer pages) override { return pages; }
    [[nodiscard]] bool is_mapped(const Buffer& /*pinned*/) const override { return true; }
    Buffer allocate_mapped(size_t bytes) override { return allocate_pages(bytes); }
    Queue& compute() override { return compute_; }
    Queue& transfer() override { return transfer_; }
    std::unique_ptr<Fence> make_fence() override { return transfer_.make_fence(); }
    void stop_on(const std::stop_token& stop) override { threads_.stop_on(stop); }
    std::function<void()> record(std::function<void()> work) override { return work; }

    void normalize(Activations in, const float* weight, float epsilon, Operand out) override {
        threads_.run(in.tokens, [&](int token, int /*thread*/) {
            cpu::normalize({row_of(in, token), static_cast<size_t>(in.width)}, weight, epsilon,
                           row_of(out, token));
        });
    }

    void add_normalized(const NormalizedSum& terms) override {
        threads_.run(terms.in.tokens,
                     [&](int token, int /*thread*/) { cpu::add_normalized(terms, token); });
    }

    void convert(Activations in, Operand out) override {
        for (int token = 0; token < in.tokens; ++token)
            std::copy_n(row_of(in, token), in.width, row_of(out, token));
    }

    void apply_gate(Activations gate, Activations up, Activation activation, Operand out) override {
        convert(gate, out);
        for (int token = 0; token < gate.tokens; ++token) {
            kernels_.apply_gate({row_of(out, token), static_cast<size_t>(gate.width)},
                                row_of(up, token), activation);
        }
    }

    void add_bias(Activations sum, const float* bias) override {
        threads_.run(sum.tokens, [&](int token, int /*thread*/) {
            for (int i = 0; i < sum.width; ++i) row_of(sum, token)[i] += bias[i];
        });
    }

    void soft_cap(Activations values, float limit) override {
        threads_.run(values.tokens, [&](int token, int /*thread*/) {
            for (float& value : std::span(row_of(values, token), values.width))
                value = limit * std::tanh(value / limit);
        });
    }

    void project(Operand in, std::span<const WeightMatrix> weights, Activations out) override {
        products_.project(in, weights, {out.data, static_cast<size_t>(out.width)});
    }

    void project_add(Operand in, const WeightMatrix& weights, Activations sum) override {
        products_.project(
            in, {&weights, 1},
            {.data = sum.data, .stride = static_cast<size_t>(sum.width), .add = true});
    }

    void project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                       Activation activation, Operand out) override {
        products_.project_gated(in, gate, up, activation, out);
    }

    void attend(Activations qkv, const AttentionSettings& settings, BatchView batch, KvView cache,
                Operand out) override {
        const HeadShape& shape = settings.shape;
        const int first_slot = batch.slots->first_slot;
        threads_.run(batch.tokens, [&](int token, int /*thread*/) {
            cpu::prepare_heads(row_of(qkv, token), settings, batch, token, cache);
        });

        // Neighbouring tasks read the same keys and values, which so stay in the processor's cache.
        const size_t kv_head_elements =
            static_cast<size_t>(cache.slots) * kv_row_words(shape.size, cache.quantized);
        threads_.run(shape.heads * batch.tokens, [&](int task, int thread) {
            const size_t head = task / batch.tokens;
            const int token = task % batch.tokens;
            const size_t kv_start = head / (shape.heads / shape.kv_heads) * kv_head_elements;
            auto& [slots, floats] = attention_scratch_[thread];
            slots.resize(first_slot + batch.tokens);
            const float* query = row_of(qkv, token) + head * settings.query_pitch();
            const cpu::HeadAttention attention{
                query,
                cache.keys + kv_start,
                cache.values + kv_start,
                cpu::list_visible_rows(batch, token, settings, cache.slots, slots.data()),
                shape.size,
                cache.quantized,
                settings.sinks != nullptr ? settings.sinks[head] : -INFINITY};
            floats.resize(attention.scratch_floats());
            float* results = row_of(out, token) + head * shape.size;
            kernels_.attend(attention, floats.data(), results);
            for (int i = 0; settings.gated && i < shape.size; ++i)
                results[i] *= sigmoid(query[shape.size + i]);
        });
    }

    void move_slots(KvView cache, HeadShape shape, const SlotMoves& moves) override {
        cpu::move_slots(cache, shape, moves);
    }

    void run_delta_net(Activations projected, const DeltaNetSettings& net, BatchView batch,
                       float* state, Operand out) override {
        threads_.run(net.shape.channels() / net.shape.size, [&](int head, int /*thread*/) {
            cpu::convolve_head(projected, net, head, batch, state);
        });
        threads_.run(net.shape.heads, [&](int head, int /*thread*/) {
            cpu::run_delta_rule(projected, net, head, batch, state, out);
        });
    }

    void run_step(const Step& step) override {
        step.visit([&](const auto& kind) {
            threads_.run(kind.items(), [&](int item, int /*thread*/) { kind.run(item); });
        });
    }

    void fetch_aside(const ExpertFetches* fetches) override {
        run_step(steps::FetchExperts{fetches});
    }
    void join_aside() override {}

    void project_heads(const HeadProducts& products) override { products_.project_heads(products); }

    void route(const Normalization& in, const WeightMatrix& router,
               const Routing& routing) override {
        norm_project(in, routing.stacked(router), routing.scores);
        threads_.run(in.in.tokens,
                     [&](int token, int /*thread*/) { cpu::choose_experts(routing, token); });
    }

    void apply_experts(const ExpertWork& work, const ExpertShape& shape,
                       const uint8_t* const* table) override {
        products_.apply_experts(work, shape, table);
    }

    void mix_experts(const Mixture& mixture, Activations sum) override {
        threads_.run(sum.tokens, [&](int token, int /*thread*/) {
            for (int i = 0; i < sum.width; ++i) row_of(sum, token)[i] += mixture.at(token, i);
        });
    }

    void top_candidates(Activations logits, int count, Candidate* out) override {
        threads_.run(logits.tokens, [&](int token, int /*thread*/) {
            std::vector<Candidate> best = cpu::top_candidates(
                {row_of(logits, token), static_cast<size_t>(logits.width)}, -HUGE_VALF, count);
            best.resize(count, {0, -HUGE_VALF});
            std::ranges::copy(best, out + static_cast<size_t>(token) * count);
        });
    }

    void copy_mapped(void* to, const void* from, size_t bytes) override {
        compute_.copy(to, from, bytes);
    }

    void read_memory(const Buffer& buffer) override {
        constexpr size_t task_bytes = size_t{1} << 20;
        constexpr size_t line_bytes = 64;  // Touching one byte fetches them all.
        const auto tasks = static_cast<int>(round_up(buffer.bytes(), task_bytes) / task_bytes);
        threads_.run(tasks, [&](int task, int /*thread*/) {
            const volatile uint8_t* bytes = buffer.data();
            const size_t end = std::min((task + 1) * task_bytes, buffer.bytes());
            for (size_t at = task * task_bytes; at < end; at += line_bytes) bytes[at];
        });
    }

private:
    struct alignas(64) AttentionScratch {
        std::vector<int32_t> slots;
        std::vector<float> floats;
    };

    DeviceTraits traits_;
    std::optional<uint64_t> pool_bytes_;
    std::atomic<uint64_t> allocated_bytes_ = 0;
    cpu::KernelSet kernels_;
    ThreadPool threads_;
    CpuProducts products_;
    std::vector<AttentionScratch> attention_scratch_;  ///< One for each thread.
    CpuComputeQueue compute_;
    CpuTransferQueue transfer_;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(const CpuDeviceOptions& options) {
    const cpu::InstructionSet set = options.instruction_set.value_or(cpu::best_instruction_set());
    if (set > cpu::best_instruction_set()) {
        throw Error(std::string("This processor does not have ") + cpu::name_of(set) + ".");
    }
    const int threads = thread_count(options.threads);
    return std::make_unique<CpuDevice>(set, threads, options);
}

}  // namespace spillway
