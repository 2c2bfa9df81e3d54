#include "cpu/x86/avx2.h"
#include "cpu/x86/kernels.h"

SPILLWAY_BEGIN_AVX2
namespace spillway::cpu::x86 {
namespace {

void multiply_by_silu(float* gate, const float* up, int count) {
    for (int at = 0; at < count; at += 8) {
        const __m256i lanes = first_lanes(count - at);
        const __m256 x = _mm256_maskload_ps(gate + at, lanes);
        const __m256 silu = x / (_mm256_set1_ps(1) + exponential(-x));
        _mm256_maskstore_ps(gate + at, lanes, silu * _mm256_maskload_ps(up + at, lanes));
    }
}

}  // namespace
}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET

void spillway::cpu::x86::apply_gate(std::span<float> gate, const float* up) {
    multiply_by_silu(gate.data(), up, static_cast<int>(gate.size()));
}
