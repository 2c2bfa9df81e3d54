#pragma once

#include <span>
#include <vector>

#include "cpu/kernel_set.h"
#include "device/cpu/thread_pool.h"
#include "experts.h"

namespace spillway {

/// Cuts the matrix products of Device into runs of rows, for a pool's threads.
class CpuProducts {
public:
    CpuProducts(const cpu::KernelSet& kernels, ThreadPool& pool);

    /// `out` gets the rows of all the matrices, one after another.
    void project(Operand in, std::span<const WeightMatrix> weights, cpu::ProductOutput out);
    void project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                       Activation activation, Operand out, const GateShaping& shaping = {},
                       const uint8_t* expert = nullptr);
    void apply_experts(const ExpertWork& work, const ExpertShape& shape,
                       const uint8_t* const* table);

private:
    struct Scratch {
        std::vector<cpu::PanelGroup> panel;
        std::vector<float> up;
    };

    /// Readies the tokens from `first_token` that go through the weights together.
    cpu::ProductInput prepare(Operand in, int first_token, std::span<const WeightMatrix> weights);
    [[nodiscard]] int rows_per_task(int rows, const Operand& in) const;

    cpu::KernelSet kernels_;
    ThreadPool& pool_;
    std::vector<cpu::ByteSpan> bytes_;
    std::vector<cpu::ShortSpan> shorts_;
    std::vector<float> expert_results_;
    std::vector<Scratch> scratch_;  ///< One for each thread.
};

}  // namespace spillway
