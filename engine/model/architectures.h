// Each architecture is one function that reads a file into a ModelSpec, and one row in the table in
// architectures.cpp.
#pragma once

#include "model/model_spec.h"
#include "model/spec_reader.h"

namespace spillway {

ModelSpec read_llama(SpecReader& reader);

/// The rotary settings, which all architectures store alike.
RopeSpec read_rope(SpecReader& reader, int head_size);

}  // namespace spillway
