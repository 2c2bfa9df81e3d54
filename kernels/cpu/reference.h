// The members of a KernelSet, written to be plainly right.
#pragma once

#include "cpu/arguments.h"

namespace spillway::cpu::reference {

void multiply(const WeightMatrix& weights, const ProductInput& in, const ProductOutput& out,
              PanelGroup* panel);
void apply_gate(std::span<float> gate, const float* up, Activation activation);
void attend(const HeadAttention& head, float* scratch, float* out);

}  // namespace spillway::cpu::reference
