// Failures throw an Error that names the file.
#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <span>
#include <string>

namespace spillway::cli {

/// Pipes such as /dev/stdin work too.
std::string read_file(const std::filesystem::path& path);

/// Empty for an empty path.
std::string read_template(const std::filesystem::path& path);
/// The text that is piped or redirected to the program; empty if there is none. A pipe that stays
/// silent is given up on, with a note, unless `is_needed`.
std::string read_piped_text(bool is_needed);
/// The next line of standard input, without its end.
std::optional<std::string> read_line();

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
