// Failures throw an Error that names the file.
#pragma once

#include <filesystem>
#include <fstream>
#include <span>
#include <string>

namespace spillway::cli {

/// Pipes such as /dev/stdin work too.
std::string read_file(const std::filesystem::path& path);

/// Empty for an empty path.
std::string read_template(const std::filesystem::path& path);

/// Leaves an existing file as it is until there is something to write.
class OutputFile {
public:
    explicit OutputFile(std::filesystem::path path) : path_(std::move(path)) {}

    void write(std::span<const std::byte> bytes);

private:
    std::filesystem::path path_;
    std::ofstream stream_;
};

}  // namespace spillway::cli
