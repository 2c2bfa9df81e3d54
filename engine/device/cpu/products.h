#pragma once

#include <span>
#include <vector>

#include "cpu/kernel_set.h"
#include "device/cpu/thread_pool.h"
#include "experts.h"
#include "head_products.h"

namespace spillway {

/// On the CPU an operand holds floats.
inline float* row_of(Operand operand, int token) {
    return static_cast<float*>(operand.data) +
           static_cast<size_t>(token) * padded_width(operand.width);
}

/// Cuts the matrix products of Device into runs of rows, for a pool's threads.
class CpuProducts {
public:
    CpuProducts(const cpu::KernelSet& kernels, ThreadPool& pool);

    /// `out` gets the rows of all the matrices, one after another.
    void project(Operand in, std::span<const WeightMatrix> weights, cpu::ProductOutput out);
    void project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                       Activation activation, Operand out);
    void project_heads(const HeadProducts& job);
    void apply_experts(const ExpertWork& work, const ExpertShape& shape,
                       const uint8_t* const* table);

private:
    struct Scratch {
        std::vector<cpu::PanelGroup> panel;
        std::vector<float> sums;
    };

    /// A gated product, but for its input.
    struct Gated {
        WeightMatrix gate;
        WeightMatrix up;
        Activation activation;
        Operand out;
        GateShaping shaping;
        const uint8_t* expert = nullptr;
    };

    /// Neighbouring rows of a slab that chose the same expert.
    struct Run {
        const uint8_t* expert = nullptr;
        int first = 0;
        int count = 0;
        cpu::ProductInput input;
    };

    /// Readies tokens that go through the weights together. They take the room of a slab's tokens
    /// from `place` on.
    cpu::ProductInput prepare(Operand in, std::span<const WeightMatrix> weights, int place = 0);
    [[nodiscard]] int rows_per_task(int rows, const Operand& in) const;
    void multiply_gated(const Gated& job, const cpu::ProductInput& input, int first_row,
                        int most_rows, Scratch& scratch) const;
    /// Fills the results of a slab's choices.
    void apply_runs(const ExpertWork& work, const ExpertShape& shape,
                    std::span<const int32_t> choices);

    cpu::KernelSet kernels_;
    ThreadPool& pool_;
    std::vector<cpu::ByteSpan> bytes_;
    std::vector<cpu::ShortSpan> shorts_;
    std::vector<Run> runs_;
    std::vector<Scratch> scratch_;  ///< One for each thread.
};

}  // namespace spillway
