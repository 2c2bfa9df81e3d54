#include <algorithm>

#include "cpu/x86/avx512_lanes.h"
#include "cpu/x86/kernels.h"

SPILLWAY_BEGIN_TARGET("avx512f,avx512bw,avx512vnni")
#include "cpu/x86/panel_product.h"

namespace spillway::cpu::x86 {
namespace {

struct VnniLanes : Avx512Lanes {
    static constexpr bool has_dot = true;

    static Ints add_short_dot(Ints total, Ints weights, Ints inputs) {
        return _mm512_dpwssd_epi32(total, weights, inputs);
    }
    static Ints add_byte_dot(Ints total, Ints weights, Ints inputs) {
        return _mm512_dpbusd_epi32(total, weights, inputs);
    }
};

}  // namespace
}  // namespace spillway::cpu::x86
SPILLWAY_END_TARGET

void spillway::cpu::x86::multiply_panel_avx512_vnni(const Panel& panel, const ProductInput& in,
                                                    const ProductOutput& out) {
    panel_kernel<VnniLanes>(panel, in, out);
}
