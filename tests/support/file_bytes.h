#pragma once

#include <filesystem>
#include <fstream>
#include <string>

namespace spillway::testing {

inline std::string read_bytes(const std::filesystem::path& path) {
    std::string bytes(std::filesystem::file_size(path), '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return bytes;
}

/// Returns `path`.
inline std::filesystem::path write_bytes(const std::filesystem::path& path,
                                         std::string_view bytes) {
    std::ofstream(path, std::ios::binary).write(bytes.data(), std::ssize(bytes));
    return path;
}

/// `bytes` with the first `from`, which must be there, replaced.
inline std::string replaced(std::string bytes, std::string_view from, std::string_view to) {
    return bytes.replace(bytes.find(from), from.size(), to);
}

}  // namespace spillway::testing
