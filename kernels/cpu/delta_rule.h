// One thread's share of a Gated DeltaNet layer.
#pragma once

#include "delta_net.h"

namespace spillway::cpu {

/// Convolves the `size` channels of one of the q, k and v heads, in place.
void convolve_head(Activations projected, const DeltaNetSettings& net, int head,
                   const BatchView& batch, float* state);

/// Follows the convolution. Takes one head through all the tokens.
void run_delta_rule(Activations projected, const DeltaNetSettings& net, int head,
                    const BatchView& batch, float* state, Operand out);

}  // namespace spillway::cpu
