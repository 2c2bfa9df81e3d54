#pragma once

#include <vector>

#include "device/device.h"

namespace spillway {

/// Lets the CPU multiply by weights where they lie in RAM, in the middle of another device's pass.
/// Activations cross the link in their place. Weights that are not `on_host` go to that device.
class CpuAssist final : public Matmul {
public:
    /// More tokens than this are always better off with the weights uploaded.
    static constexpr int max_tokens = 8;
    /// A bound on the RAM that this takes.
    static constexpr uint64_t host_bytes = uint64_t{64} << 20;

    /// 0 threads: one for each core but the one that feeds the link.
    CpuAssist(Device& device, int threads);

    [[nodiscard]] Device& cpu() { return *cpu_; }
    /// Whether its threads leave a core to the one that feeds the device.
    [[nodiscard]] bool spares_a_core() const { return spares_a_core_; }

    void normalize(Activations in, const float* weight, float epsilon, Operand out) override;
    void project(Operand in, std::span<const WeightMatrix> weights, Activations out) override;
    void project_add(Operand in, const WeightMatrix& weights, Activations sum) override;
    void project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                       Activation activation, Operand out) override;
    void norm_project(const Normalization& in, std::span<const WeightMatrix> weights,
                      Activations out) override;
    void norm_project_gated(const Normalization& in, const WeightMatrix& gate,
                            const WeightMatrix& up, Activation activation, Operand out) override;

    /// Enqueues the download of an input.
    void request(Operand in);
    /// Device::apply_experts, with `choices` and `table` in RAM, once `work.in` has been requested
    /// and has arrived. It does not wait for the device.
    void apply_experts(const ExpertWork& work, const ExpertShape& shape, std::span<int32_t> choices,
                       const uint8_t* const* table);
    /// The same where the input, the choices and the results are in RAM already. It never calls the
    /// device, so another thread may do this while the engine's leaves the CPU alone.
    void compute_experts(ExpertWork work, const ExpertShape& shape, const uint8_t* const* table);

private:
    /// An operand of the device's that lies in RAM, as the CPU takes it.
    Operand received(Operand in);
    Operand download(Operand in);
    /// The device has read the last result by the time that the next input arrives.
    Activations outbox(int tokens, int width);
    void send(Activations from, Activations to);
    void reserve(Buffer& box, size_t bytes);

    Device& device_;
    std::unique_ptr<Device> cpu_;
    bool spares_a_core_ = false;
    Buffer inbox_;
    Buffer outbox_;
    std::vector<float> input_;
    std::vector<float> gathered_;
    std::vector<float> hidden_;
    std::vector<int32_t> indices_;
};

}  // namespace spillway
