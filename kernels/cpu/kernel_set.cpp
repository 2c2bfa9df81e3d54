#include "cpu/kernel_set.h"

#include "cpu/reference.h"
#include "cpu/x86/kernels.h"

namespace spillway::cpu {
namespace {

template <x86::PanelKernel PanelKernel>
void multiply_any_format(const WeightMatrix& weights, const ProductInput& in,
                         const ProductOutput& out, PanelGroup* panel) {
    if (x86::input_form(weights.type) != InputForm::Floats) {
        x86::multiply_integers(weights, in, out, panel, PanelKernel);
    } else {
        x86::multiply_floats(weights, in, out);
    }
}

template <x86::PanelKernel PanelKernel>
KernelSet vector_kernels() {
    return {x86::input_form, x86::quantize, x86::quantize, multiply_any_format<PanelKernel>,
            x86::apply_gate, x86::attend};
}

}  // namespace

InstructionSet best_instruction_set() {
    // Every processor with AVX2 and FMA has F16C too.
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
        return InstructionSet::Reference;
    }
    if (!__builtin_cpu_supports("avx512bw")) return InstructionSet::Avx2;
    if (!__builtin_cpu_supports("avx512vnni")) return InstructionSet::Avx512;
    return InstructionSet::Avx512Vnni;
}

const char* name_of(InstructionSet set) {
    switch (set) {
        case InstructionSet::Avx2:
            return "AVX2";
        case InstructionSet::Avx512:
            return "AVX-512";
        case InstructionSet::Avx512Vnni:
            return "AVX-512 VNNI";
        case InstructionSet::Reference:
            break;
    }
    return "plain code";
}

KernelSet kernel_set(InstructionSet set) {
    switch (set) {
        case InstructionSet::Avx2:
            return vector_kernels<x86::multiply_panel_avx2>();
        case InstructionSet::Avx512:
            return vector_kernels<x86::multiply_panel_avx512>();
        case InstructionSet::Avx512Vnni:
            return vector_kernels<x86::multiply_panel_avx512_vnni>();
        case InstructionSet::Reference:
            break;
    }
    return {[](quant::WeightType) { return InputForm::Floats; },
            nullptr,
            nullptr,
            reference::multiply,
            reference::apply_gate,
            reference::attend};
}

}  // namespace spillway::cpu
