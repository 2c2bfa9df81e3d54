#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace spillway::testing {

/// A file of the outside test data, or an empty path when it is absent and the test must skip.
inline std::filesystem::path outside_data(std::string_view relative_path) {
    const char* folder = std::getenv("SPILLWAY_TEST_DATA");
    if (folder == nullptr) return {};
    const auto path = std::filesystem::path(folder) / relative_path;
    return std::filesystem::exists(path) ? path : std::filesystem::path();
}

}  // namespace spillway::testing
