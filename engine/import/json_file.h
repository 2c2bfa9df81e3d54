#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

#include "gguf/input_file.h"

namespace spillway::importer {

/// A value in a JSON file that cannot be trusted. Reading it as the wrong type throws an Error that
/// names the file and the field. A field that is absent reads as null.
class Json {
public:
    static Json read(const std::filesystem::path& path);
    /// The next `bytes` of a file.
    static Json read(gguf::InputFile& file, uint64_t bytes, std::string file_name);

    [[nodiscard]] Json operator[](std::string_view key) const;
    /// None for null.
    [[nodiscard]] std::vector<Json> items() const;
    [[nodiscard]] std::vector<Json> fields() const;
    /// The name of the field that holds it.
    [[nodiscard]] const std::string& key() const { return key_; }

    [[nodiscard]] bool is_null() const;
    [[nodiscard]] bool is_text() const;
    [[nodiscard]] bool is_list() const;
    [[nodiscard]] bool is(std::string_view text) const { return is_text() && this->text() == text; }

    [[nodiscard]] const std::string& text() const;
    /// False for null.
    [[nodiscard]] bool flag() const;
    [[nodiscard]] int64_t integer(int64_t least, int64_t most) const;
    [[nodiscard]] float positive_number() const;

    /// `predicate` completes a sentence about the field: "should be text".
    [[noreturn]] void refuse(const std::string& predicate) const;

private:
    struct Document;
    Json(std::shared_ptr<const Document> document, const nlohmann::json* value, std::string key);

    std::shared_ptr<const Document> document_;
    const nlohmann::json* value_;  ///< Null if absent.
    std::string key_;
};

}  // namespace spillway::importer
