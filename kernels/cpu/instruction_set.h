#pragma once

namespace spillway::cpu {

/// Each includes those before it.
enum class InstructionSet {
    Reference,  ///< Plain F32 code with unquantised activations: what the others are tested
                ///< against.
    Avx2,
    Avx512,
    Avx512Vnni,
};

/// The best that this processor runs.
InstructionSet best_instruction_set();

const char* name_of(InstructionSet set);

}  // namespace spillway::cpu
