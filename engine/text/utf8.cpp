#include "text/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>

namespace spillway::text::utf8 {

Character first(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) return {lead, 1};
    utf8proc_int32_t code = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                        static_cast<utf8proc_ssize_t>(text.size()), &code);
    if (bytes <= 0) return {replacement, 1};
    return {static_cast<char32_t>(code), static_cast<size_t>(bytes)};
}

std::string encode(char32_t code) {
    auto point = static_cast<utf8proc_int32_t>(code);
    if (!utf8proc_codepoint_valid(point)) point = replacement;
    std::array<utf8proc_uint8_t, 4> bytes{};
    return {bytes.data(), bytes.data() + utf8proc_encode_char(point, bytes.data())};
}

std::string repair(std::string_view text) {
    std::string valid;
    valid.reserve(text.size());
    while (!text.empty()) {
        const auto [code, bytes] = first(text);
        if (code == replacement) {
            valid += encode(code);
        } else {
            valid += text.substr(0, bytes);
        }
        text.remove_prefix(bytes);
    }
    return valid;
}

size_t unfinished_bytes(std::string_view text) {
    for (size_t tail = 1; tail <= std::min<size_t>(3, text.size()); ++tail) {
        const char byte = text[text.size() - tail];
        if (is_continuation(byte)) continue;
        const auto whole = static_cast<size_t>(std::countl_one(static_cast<unsigned char>(byte)));
        return whole <= 4 && tail < whole ? tail : 0;
    }
    return 0;
}

}  // namespace spillway::text::utf8
