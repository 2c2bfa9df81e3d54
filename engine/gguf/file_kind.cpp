#include "gguf/file_kind.h"

#include <algorithm>
#include <array>

namespace spillway::gguf {
namespace {

struct Signature {
    std::string_view prefix;
    std::string_view description;
};

constexpr std::string_view old_ggml =
    "is in the old GGML format, which GGUF replaced. Download a GGUF of the model.";
constexpr std::string_view archive = "is a compressed archive. Unpack it and open the GGUF inside.";

constexpr std::array binary_signatures{
    Signature{"lmgg", old_ggml},
    Signature{"fmgg", old_ggml},
    Signature{"tjgg", old_ggml},
    Signature{"algg", old_ggml},
    Signature{"PK\x03\x04",
              "is a ZIP archive or a PyTorch checkpoint. Unpack it, or download a GGUF of the "
              "model."},
    Signature{"\x80\x02", "is a PyTorch checkpoint. Download a GGUF of the model."},
    Signature{"\x1f\x8b", archive},
    Signature{"\x28\xb5\x2f\xfd", archive},
    Signature{"\xfd\x37zXZ", archive},
    Signature{"7z\xbc\xaf", archive},
    Signature{"Rar!", archive},
    Signature{"MZqFpD", "is a llamafile, a program. Unzip it and open the GGUF inside."},
};

constexpr std::array text_signatures{
    Signature{"version https://git-lfs",
              "is a Git LFS pointer, not the model itself. Run \"git lfs pull\", or download the "
              "file from the model's page."},
    Signature{"<",
              "is a web page, not a model. Use the download link on that page to get the GGUF "
              "file."},
    Signature{"{", "is JSON text, not a model. Open a GGUF file."},
};

/// Safetensors starts with the 64-bit length of a JSON header.
bool is_safetensors(std::string_view start) {
    return start.size() > 9 && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

}  // namespace

std::string describe_other_file(std::string_view start) {
    if (start.empty()) return "is empty. Download it again.";
    if (is_safetensors(start)) return "is a safetensors file. Download a GGUF of the model.";
    if (start.find_first_not_of('\0') == std::string_view::npos) {
        return "starts with zeros, as an unfinished download does. Finish it, or download it "
               "again.";
    }
    for (const auto& [prefix, description] : binary_signatures) {
        if (start.starts_with(prefix)) return std::string(description);
    }
    start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n\xef\xbb\xbf"), start.size()));
    for (const auto& [prefix, description] : text_signatures) {
        if (start.starts_with(prefix)) return std::string(description);
    }
    return "is not a GGUF file. Download a GGUF of the model.";
}

}  // namespace spillway::gguf
