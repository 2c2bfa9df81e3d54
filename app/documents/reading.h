// Files and folders as people attach them. Each function throws an Error that names the file and
// the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "documents/document.h"

namespace spillway::documents {

struct Picture {
    std::string name;
    std::string media_type;
    std::string bytes;  ///< Of the file.
};

struct Reading {
    std::vector<Document> documents;
    std::vector<Picture> pictures;
    std::vector<std::string> warnings;  ///< What was left out, in sentences.
};

/// Decodes the file once, to be sure that it is whole and within the limits.
Picture checked_picture(const std::string& name, std::string file);

/// A PDF, a DOCX, a web page, a text or a picture; or the documents under a folder, but for hidden
/// ones.
Reading read_attachment(const std::filesystem::path& path, const Watch& watch = {});

/// A text in any usual encoding. The limit is looked at before a file is read, and as a pipe is.
std::string read_text_file(const std::filesystem::path& path, uint64_t limit_bytes);

/// Bytes in any usual encoding, with \n for every line end; nothing if they are not text.
std::optional<std::string> plain_text(std::string_view bytes);

}  // namespace spillway::documents
