#pragma once

#include <vector>

#include "device/device.h"
#include "steps/step.h"

namespace spillway {

/// Another device, with every operation and copy passed through a hook: to time it, or in a test to
/// delay it or make it fail.
class WatchedDevice : public Device {
public:
    /// Calls `work`, now or later, which enqueues on `queue`, a queue of the inner device.
    using Hook =
        std::function<void(Queue& queue, const char* name, const std::function<void()>& work)>;

    WatchedDevice(std::shared_ptr<Device> inner, const Hook& hook)
        : inner_(std::move(inner)),
          compute_(inner_->compute(), hook),
          transfer_(inner_->transfer(), hook) {}

    [[nodiscard]] const DeviceTraits& traits() const override { return inner_->traits(); }
    [[nodiscard]] MemoryStatus memory() const override { return inner_->memory(); }
    [[nodiscard]] std::optional<LinkStatus> link() const override { return inner_->link(); }
    Buffer allocate(size_t bytes) override { return inner_->allocate(bytes); }
    Buffer pin(Buffer pages) override { return inner_->pin(std::move(pages)); }
    [[nodiscard]] bool is_mapped(const Buffer& pinned) const override {
        return inner_->is_mapped(pinned);
    }
    Buffer allocate_mapped(size_t bytes) override { return inner_->allocate_mapped(bytes); }
    Queue& compute() override { return compute_; }
    Queue& transfer() override { return transfer_; }
    std::unique_ptr<Fence> make_fence() override { return inner_->make_fence(); }
    void stop_on(const std::stop_token& stop) override { inner_->stop_on(stop); }
    std::function<void()> record(std::function<void()> work) override {
        return [this, work, replay = std::function<void()>()]() mutable {
            if (stepwise_) return work();
            if (!replay) replay = inner_->record(work);
            replay();
        };
    }
    /// Runs recordings operation by operation, so that the hook sees those too.
    void set_stepwise(bool stepwise) { stepwise_ = stepwise; }

    void normalize(Activations in, const float* weight, float epsilon, Operand out) override {
        watch("normalize", &Device::normalize, in, weight, epsilon, out);
    }
    void add_normalized(const NormalizedSum& terms) override {
        watch("add_normalized", &Device::add_normalized, terms);
    }
    void convert(Activations in, Operand out) override {
        watch("convert", &Device::convert, in, out);
    }
    void apply_gate(Activations gate, Activations up, Activation activation, Operand out) override {
        watch("apply_gate", &Device::apply_gate, gate, up, activation, out);
    }
    void add_bias(Activations sum, const float* bias) override {
        watch("add_bias", &Device::add_bias, sum, bias);
    }
    void soft_cap(Activations values, float limit) override {
        watch("soft_cap", &Device::soft_cap, values, limit);
    }
    void project(Operand in, std::span<const WeightMatrix> weights, Activations out) override {
        watch("project", &Device::project, in, weights, out);
    }
    void project_add(Operand in, const WeightMatrix& weights, Activations sum) override {
        watch("project_add", &Device::project_add, in, weights, sum);
    }
    void project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                       Activation activation, Operand out) override {
        watch("project_gated", &Device::project_gated, in, gate, up, activation, out);
    }
    void norm_project(const Normalization& in, std::span<const WeightMatrix> weights,
                      Activations out) override {
        watch("norm_project", &Device::norm_project, in, weights, out);
    }
    void norm_project_gated(const Normalization& in, const WeightMatrix& gate,
                            const WeightMatrix& up, Activation activation, Operand out) override {
        watch("norm_project_gated", &Device::norm_project_gated, in, gate, up, activation, out);
    }
    void attend(Activations qkv, const AttentionSettings& settings, BatchView batch, KvView cache,
                Operand out) override {
        watch("attend", &Device::attend, qkv, settings, batch, cache, out);
    }
    void move_slots(KvView cache, HeadShape shape, const SlotMoves& moves) override {
        watch("move_slots", &Device::move_slots, cache, shape, moves);
    }
    void run_delta_net(Activations projected, const DeltaNetSettings& net, BatchView batch,
                       float* state, Operand out) override {
        watch("run_delta_net", &Device::run_delta_net, projected, net, batch, state, out);
    }
    void run_step(const Step& step) override {
        compute_.run(step.name(), [&] { inner_->run_step(step); });
    }
    void fetch_aside(const ExpertFetches* fetches) override {
        watch("fetch_aside", &Device::fetch_aside, fetches);
    }
    void join_aside() override { watch("join_aside", &Device::join_aside); }
    void project_heads(const HeadProducts& products) override {
        compute_.run("project_heads", [&] { inner_->project_heads(products); });
    }
    void route(const Normalization& in, const WeightMatrix& router,
               const Routing& routing) override {
        watch("route", &Device::route, in, router, routing);
    }
    void apply_experts(const ExpertWork& work, const ExpertShape& shape,
                       const uint8_t* const* table) override {
        watch("apply_experts", &Device::apply_experts, work, shape, table);
    }
    void mix_experts(const Mixture& mixture, Activations sum) override {
        watch("mix_experts", &Device::mix_experts, mixture, sum);
    }
    void top_candidates(Activations logits, int count, Candidate* out) override {
        watch("top_candidates", &Device::top_candidates, logits, count, out);
    }
    void copy_mapped(void* to, const void* from, size_t bytes) override {
        watch("copy_mapped", &Device::copy_mapped, to, from, bytes);
    }
    void read_memory(const Buffer& buffer) override { inner_->read_memory(buffer); }

private:
    template <class Argument>
    static Argument owned(const Argument& argument) {
        return argument;
    }
    template <class Element>
    static std::vector<Element> owned(const std::span<const Element>& elements) {
        return {elements.begin(), elements.end()};
    }

    template <class Operation, class... Arguments>
    void watch(const char* name, Operation operation, const Arguments&... arguments) {
        compute_.run(name, [this, operation, ... copies = owned(arguments)] {
            (*inner_.*operation)(copies...);
        });
    }

    class WatchedQueue final : public Queue {
    public:
        WatchedQueue(Queue& inner, Hook hook) : inner_(inner), hook_(std::move(hook)) {}
        void run(const char* name, const std::function<void()>& work) { hook_(inner_, name, work); }

        void copy(void* to, const void* from, size_t bytes) override {
            run("copy", [=, this] { inner_.copy(to, from, bytes); });
        }
        void record(Fence& fence) override { inner_.record(fence); }
        void wait_for(Fence& fence) override { inner_.wait_for(fence); }
        void finish() override { inner_.finish(); }
        Timestamp stamp() override { return inner_.stamp(); }

    private:
        Queue& inner_;
        Hook hook_;
    };

    std::shared_ptr<Device> inner_;
    WatchedQueue compute_;
    WatchedQueue transfer_;
    bool stepwise_ = false;
};

}  // namespace spillway
