#include "files.h"

#include <array>
#include <cerrno>
#include <system_error>

#include "spillway/error.h"

namespace spillway::cli {
namespace {

[[noreturn]] void fail_on_file(const char* action, const std::filesystem::path& path) {
    const std::string reason = std::generic_category().message(errno);
    throw Error(std::string("Cannot ") + action + " " + path.string() + ": " + reason + ".");
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
    std::ifstream stream(path, std::ios::binary);
    std::string content;
    std::array<char, 1 << 16> piece{};
    while (stream) {
        stream.read(piece.data(), piece.size());
        content.append(piece.data(), stream.gcount());
    }
    if (!stream.eof()) fail_on_file("read", path);
    return content;
}

std::string read_template(const std::filesystem::path& path) {
    if (path.empty()) return {};
    std::string source = read_file(path);
    if (source.empty()) throw Error("The template " + path.string() + " is empty.");
    return source;
}

void OutputFile::write(std::span<const std::byte> bytes) {
    if (!stream_.is_open()) stream_.open(path_, std::ios::binary);
    stream_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    if (!stream_.flush()) fail_on_file("write", path_);
}

}  // namespace spillway::cli
