#pragma once

#include <map>
#include <string>

#include "support/random_model.h"

namespace spillway::testing {

/// A small random F32 model of each architecture, variant and rotary scaling, by name.
/// tests/tools/architecture_oracle.py records what llama.cpp makes of them.
std::map<std::string, gguf::Writer> sample_architectures();

}  // namespace spillway::testing
