#pragma once

#include "experts.h"

namespace spillway::cpu {

/// Fills the token's choices and weights from its scores. Of equal scores the lower expert wins.
void choose_experts(const Routing& routing, int token);

}  // namespace spillway::cpu
