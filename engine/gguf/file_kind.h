#pragma once

#include <string>
#include <string_view>

namespace spillway::gguf {

/// From the first bytes of a file that is no GGUF: what it is and what to get instead, as the rest
/// of a sentence that starts with its name.
std::string describe_other_file(std::string_view start);

}  // namespace spillway::gguf
