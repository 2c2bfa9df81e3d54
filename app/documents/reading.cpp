#include "documents/reading.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "documents/parsers/records.h"
#include "documents/reader_process.h"
#include "documents/text_encoding.h"
#include "spillway/error.h"
#include "spillway/picture.h"

namespace spillway::documents {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t most_packed_bytes = 512 << 20;
constexpr uint64_t most_picture_bytes = 20 << 20;
constexpr size_t most_folder_files = 2000;
constexpr size_t head_bytes = 1024;

/// The first `bytes`, or all if there are fewer.
std::string read_start(const fs::path& path, const std::string& name, uint64_t bytes) {
    std::ifstream stream(path, std::ios::binary);
    std::string content;
    std::array<char, 1 << 16> piece{};
    while (stream && content.size() < bytes) {
        const uint64_t wanted = std::min<uint64_t>(piece.size(), bytes - content.size());
        stream.read(piece.data(), static_cast<std::streamsize>(wanted));
        content.append(piece.data(), stream.gcount());
    }
    if (!stream && !stream.eof())
        throw Error("Cannot read " + name + ": " + std::generic_category().message(errno) + '.');
    return content;
}

[[noreturn]] void refuse_size(const std::string& name, uint64_t limit_bytes) {
    throw Error(name + " is larger than the limit of " + std::to_string(limit_bytes >> 20) +
                " MiB.");
}

std::string read_within(const fs::path& path, const std::string& name, uint64_t limit_bytes) {
    std::error_code has_no_size;
    if (fs::file_size(path, has_no_size) <= limit_bytes || has_no_size) {
        std::string content = read_start(path, name, limit_bytes + 1);
        if (content.size() <= limit_bytes) return content;
    }
    refuse_size(name, limit_bytes);
}

/// Tabs, line ends and a terminal's escapes are found in text; the lowest controls are not.
bool is_binary(std::string_view text) {
    return std::ranges::any_of(text, [](unsigned char byte) { return byte < '\a'; });
}

std::string with_plain_line_ends(std::string text) {
    size_t kept = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '\r' && text[at + 1] == '\n') continue;
        text[kept++] = text[at] == '\r' ? '\n' : text[at];
    }
    text.resize(kept);
    return text;
}

std::string extension_of(const fs::path& path) {
    std::string extension = path.extension();
    for (char& letter : extension)
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return extension;
}

std::string read_plain_text(const fs::path& path, const std::string& name, std::string_view head) {
    if (head.starts_with("\xd0\xcf\x11\xe0")) {
        throw Error(name +
                    " is locked with a password, or in an old Office format. Save it as DOCX or "
                    "PDF, without a password.");
    }
    // By the head first, so that a film is refused for what it is rather than for its size.
    if (plain_text(head)) {
        if (auto text = plain_text(read_within(path, name, most_text_bytes)))
            return std::move(*text);
    }
    throw Error(name +
                " is a binary file of a kind that cannot be attached. Text, PDF, DOCX, HTML, PNG, "
                "JPEG and WebP can.");
}

bool is_blank(std::string_view text) {
    return text.find_first_not_of(" \t\n\f") == text.npos;
}

void read_file(const fs::path& path, const std::string& name, const Watch& watch, Reading& into) {
    std::error_code absent;
    if (fs::exists(path, absent) && !fs::is_regular_file(path, absent))
        throw Error(name + " is not an ordinary file.");
    const std::string head = read_start(path, name, head_bytes);
    if (!picture_media_type(head).empty())
        return into.pictures.push_back({name, {}, read_within(path, name, most_picture_bytes)});

    const std::string extension = extension_of(path);
    // Some writers put a little before a PDF's mark, which a text may as well mention.
    const bool is_pdf =
        head.starts_with("%PDF-") || (extension == ".pdf" && head.find("%PDF-") != head.npos);
    Document document{name};
    if (is_pdf || head.starts_with("PK\3\4")) {
        document = parse_apart(name, read_within(path, name, most_packed_bytes),
                               is_pdf ? "pdf" : "docx", watch);
    } else if (extension == ".pdf" || extension == ".docx") {
        read_plain_text(path, name, head);
        throw Error(name + " is not what its name says. Its download may have failed.");
    } else if (extension == ".html" || extension == ".htm" || extension == ".xhtml") {
        document = parse_apart(name, read_plain_text(path, name, head), "html", watch);
    } else {
        document.text = read_plain_text(path, name, head);
        return into.documents.push_back(std::move(document));
    }

    if (is_blank(document.text)) {
        throw Error(
            name + " has no text." +
            (is_pdf ? " If it is a scan, run it through text recognition (OCR) first." : ""));
    }
    if (const auto blank = std::ranges::count_if(pages_of(document), is_blank); blank > 0) {
        into.warnings.push_back(name + " has no text on " + std::to_string(blank) + " of its " +
                                std::to_string(document.pages) + " pages. Scans are not read.");
    }
    into.documents.push_back(std::move(document));
}

/// Sorted. Links to folders are not followed.
std::vector<fs::path> files_under(const fs::path& folder, const std::string& name) {
    std::vector<fs::path> files;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(
             folder, fs::directory_options::skip_permission_denied, error);
         !error && entry != end(entry); entry.increment(error)) {
        std::error_code dangling;
        if (entry->path().filename().native().starts_with('.')) {
            entry.disable_recursion_pending();
        } else if (entry->is_regular_file(dangling)) {
            files.push_back(entry->path());
        }
        if (files.size() > most_folder_files)
            throw Error(name + " has more files than the limit of 2,000.");
    }
    if (error) throw Error("Cannot read " + name + ": " + error.message() + '.');
    std::ranges::sort(files);
    return files;
}

Reading read_folder(const fs::path& folder, const std::string& name, const Watch& watch) {
    const std::vector<fs::path> files = files_under(folder, name);
    Reading reading;
    std::string first_refusal;
    size_t text_bytes = 0;
    int done = 0;
    for (const fs::path& file : files) {
        watch.report("Reading " + name, done++, static_cast<int>(files.size()));
        const std::string within = decode_text((name / file.lexically_relative(folder)).native());
        try {
            read_file(file, within, {.stop = watch.stop}, reading);
            if (!std::exchange(reading.pictures, {}).empty())
                throw Error(within + " is a picture, which must be attached by itself.");
            reading.documents.back().folder = name;
            text_bytes += reading.documents.back().text.size();
        } catch (const Error& error) {
            if (first_refusal.empty()) first_refusal = error.what();
        }
        if (text_bytes > most_text_bytes)
            throw Error(name + " has more text than the limit of 64 MiB.");
    }
    if (reading.documents.empty()) {
        throw Error(name + " holds no document that can be read." +
                    (first_refusal.empty() ? "" : ' ' + first_refusal));
    }
    if (const size_t refused = files.size() - reading.documents.size(); refused > 0) {
        reading.warnings.insert(reading.warnings.begin(),
                                "Left out of " + name + ": " + std::to_string(refused) + " of " +
                                    std::to_string(files.size()) + " files. " + first_refusal);
    }
    return reading;
}

}  // namespace

Picture checked_picture(const std::string& name, std::string file) {
    if (file.size() > most_picture_bytes) refuse_size(name, most_picture_bytes);
    try {
        thumbnail_of(file, 1);
    } catch (const Error& error) {
        throw Error("Cannot attach " + name + ". " + error.what());
    }
    return {name, std::string(picture_media_type(file)), std::move(file)};
}

Reading read_attachment(const fs::path& path, const Watch& watch) {
    std::error_code absent;
    if (fs::is_directory(path, absent))
        return read_folder(path, decode_text(fs::canonical(path, absent).filename().native()),
                           watch);
    Reading reading;
    read_file(path, decode_text(path.filename().native()), watch, reading);
    for (Picture& picture : reading.pictures)
        picture = checked_picture(picture.name, std::move(picture.bytes));
    return reading;
}

std::string read_text_file(const fs::path& path, uint64_t limit_bytes) {
    std::string text = decode_text(read_within(path, path, limit_bytes));
    if (is_binary(text)) throw Error(path.string() + " is not a text file.");
    return text;
}

std::optional<std::string> plain_text(std::string_view bytes) {
    std::string text = decode_text(bytes);
    if (is_binary(text)) return std::nullopt;
    return with_plain_line_ends(std::move(text));
}

}  // namespace spillway::documents
