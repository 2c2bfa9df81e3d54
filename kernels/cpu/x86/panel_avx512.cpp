#include <algorithm>

#include "cpu/x86/avx512_lanes.h"
#include "cpu/x86/kernels.h"

SPILLWAY_BEGIN_TARGET("avx512f,avx512bw")
#include "cpu/x86/panel_product.h"
SPILLWAY_END_TARGET

void spillway::cpu::x86::multiply_panel_avx512(const Panel& panel, const ProductInput& in,
                                               const ProductOutput& out) {
    panel_kernel<Avx512Lanes>(panel, in, out);
}
