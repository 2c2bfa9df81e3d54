// The ends of a mixture of experts, for one token.
#pragma once

#include "experts.h"

namespace spillway::cpu {

/// Fills the token's choices and weights from its scores. Of equal scores the lower expert wins.
void choose_experts(const Routing& routing, int token);

/// sum += each of the token's results times its weight, in the order of the choices.
void mix_experts(Activations results, const Routing& routing, int token, float* sum);

}  // namespace spillway::cpu
