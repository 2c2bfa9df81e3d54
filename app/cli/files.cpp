#include "files.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <iostream>
#include <system_error>

#include "documents/reading.h"
#include "spillway/error.h"
#include "terminal.h"

namespace spillway::cli {
namespace {

[[noreturn]] void fail_on_file(const char* action, const std::filesystem::path& path) {
    const std::string reason = std::generic_category().message(errno);
    throw Error(std::string("Cannot ") + action + " " + path.string() + ": " + reason + ".");
}

/// As in `while read line; do spillway-cli …; done`, where the rest is for the loop.
bool shares_input_with_parent() {
    struct stat own {};
    struct stat parents {};
    const std::string path = "/proc/" + std::to_string(::getppid()) + "/fd/0";
    return ::fstat(STDIN_FILENO, &own) == 0 && ::stat(path.c_str(), &parents) == 0 &&
           (S_ISFIFO(own.st_mode) || S_ISREG(own.st_mode) || S_ISSOCK(own.st_mode)) &&
           own.st_dev == parents.st_dev && own.st_ino == parents.st_ino;
}

std::string text_of_input(std::string_view bytes) {
    std::optional<std::string> text = documents::plain_text(bytes);
    if (!text) throw Error("Standard input is not text.");
    return std::move(*text);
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
    std::string source = documents::read_text_file(path, 1 << 20);
    if (source.empty()) throw Error("The template " + path.string() + " is empty.");
    return source;
}

std::string read_piped_text(bool is_needed) {
    constexpr int patience_ms = 3000;
    constexpr size_t max_bytes = 16 << 20;
    if (is_terminal(stdin)) return {};
    if (!is_needed && shares_input_with_parent()) {
        tell("Standard input is shared with the calling program, so only the prompt is used.");
        return {};
    }
    // A program that starts this one may leave it a pipe to which it never writes.
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (!is_needed && ::poll(&input, 1, patience_ms) == 0) {
        tell("Nothing was piped in within 3 seconds, so only the prompt is used.");
        return {};
    }
    std::string text;
    std::array<char, 1 << 16> piece{};
    while (std::cin) {
        std::cin.read(piece.data(), piece.size());
        text.append(piece.data(), std::cin.gcount());
        if (text.size() > max_bytes) throw Error("The piped text is longer than 16 MiB.");
    }
    return text_of_input(text);
}

std::optional<std::string> read_line() {
    std::string line;
    if (!std::getline(std::cin, line)) return std::nullopt;
    line = text_of_input(line);
    if (line.ends_with('\n')) line.pop_back();  // It was the \r of a Windows line end.
    return line;
}

void OutputFile::write(std::span<const std::byte> bytes) {
    if (!stream_.is_open()) stream_.open(path_, std::ios::binary);
    stream_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    if (!stream_.flush()) fail_on_file("write", path_);
}

}  // namespace spillway::cli
