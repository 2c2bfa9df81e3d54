#pragma once

#include <string>
#include <string_view>

#include "spillway/error.h"

namespace spillway::text {

/// UTF-8 text that knows, byte by byte, whether it came from a message or from a template.
/// Only a template's own bytes may become control tokens, however the two were cut and joined.
class MarkedText {
public:
    enum class Origin : char { Template, Message };
    static constexpr size_t max_bytes = 16 << 20;

    MarkedText() = default;
    explicit MarkedText(std::string_view bytes, Origin origin = Origin::Template) {
        append(bytes, origin);
    }

    [[nodiscard]] const std::string& bytes() const { return bytes_; }
    [[nodiscard]] size_t size() const { return bytes_.size(); }
    [[nodiscard]] bool empty() const { return bytes_.empty(); }

    /// Message, if any byte of the range came from one.
    [[nodiscard]] Origin origin(size_t at, size_t count = 1) const {
        const auto range = std::string_view(origins_).substr(at, count);
        const bool found = range.find(static_cast<char>(Origin::Message)) != std::string::npos;
        return found ? Origin::Message : Origin::Template;
    }

    [[nodiscard]] MarkedText substr(size_t at, size_t count = std::string::npos) const {
        MarkedText part;
        part.bytes_ = bytes_.substr(at, count);
        part.origins_ = origins_.substr(at, count);
        return part;
    }

    void append(std::string_view bytes, Origin origin = Origin::Template) {
        check_room(bytes.size());
        bytes_ += bytes;
        origins_.append(bytes.size(), static_cast<char>(origin));
    }

    void append(const MarkedText& other) {
        check_room(other.size());
        bytes_ += other.bytes_;
        origins_ += other.origins_;
    }

private:
    void check_room(size_t bytes) const {
        if (bytes > max_bytes - size()) throw Error("the text is longer than 16 MiB");
    }

    std::string bytes_;
    std::string origins_;
};

}  // namespace spillway::text
