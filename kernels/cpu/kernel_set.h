#pragma once

#include "cpu/arguments.h"
#include "cpu/instruction_set.h"

namespace spillway::cpu {

/// The kernels that differ by instruction set. In one set, a token's results are the same bits
/// whatever other tokens and rows are in the call.
struct KernelSet {
    InputForm (*input_form)(quant::WeightType type);
    /// Each fills one token's spans, which lie `stride` apart. Null if no type has that form.
    void (*quantize_to_bytes)(std::span<const float> values, ByteSpan* spans, size_t stride);
    void (*quantize_to_shorts)(std::span<const float> values, ShortSpan* spans, size_t stride);
    /// out = in * weights^T. `panel` is scratch for count_spans(columns) * span_groups groups.
    void (*multiply)(const WeightMatrix& weights, const ProductInput& in, const ProductOutput& out,
                     PanelGroup* panel);
    /// gate = activation(gate) * up
    void (*apply_gate)(std::span<float> gate, const float* up, Activation activation);
    /// out[size] = softmax(query * keys^T / sqrt(size)) * values
    void (*attend)(const HeadAttention& head, float* scratch, float* out);
};

/// `set` is no higher than `best_instruction_set()`.
KernelSet kernel_set(InstructionSet set);

}  // namespace spillway::cpu
