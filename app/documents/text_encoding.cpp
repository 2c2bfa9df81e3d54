#include "documents/text_encoding.h"

#include <unicode/ucsdet.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>

#include <cstdint>

namespace spillway::documents {
namespace {

/// A file that was cut short may end inside a character.
bool is_utf8_text(std::string_view bytes) {
    auto length = static_cast<int32_t>(bytes.size());
    U8_TRUNCATE_IF_INCOMPLETE(reinterpret_cast<const uint8_t*>(bytes.data()), 0, length);
    UErrorCode status = U_ZERO_ERROR;
    int32_t units = 0;
    u_strFromUTF8(nullptr, 0, &units, bytes.data(), length, &status);
    // In what is otherwise ASCII, a last byte such as 0xE9 is a letter of Latin-1.
    const bool ends_in_letter = units == length && length + 1 == std::ssize(bytes);
    // UTF-16 and ISO-2022 may be valid as UTF-8 too.
    return status != U_INVALID_CHAR_FOUND && !ends_in_letter && bytes.find('\0') == bytes.npos &&
           bytes.find("\x1b$") == bytes.npos;
}

/// The detector's names are static strings.
const char* detected_encoding(std::string_view bytes) {
    constexpr int no_evidence = 15;  // The most that it gives to an encoding that merely fits.
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
    ucsdet_setText(detector.getAlias(), bytes.data(), static_cast<int32_t>(bytes.size()), &status);
    const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &status);
    if (match == nullptr || ucsdet_getConfidence(match, &status) <= no_evidence)
        return "windows-1252";
    return ucsdet_getName(match, &status);
}

}  // namespace

std::string decode_text(std::string_view bytes) {
    // The detector takes English UTF-8 with a few accents for Latin-1, so it is not asked then.
    const icu::UnicodeString units(bytes.data(), static_cast<int32_t>(bytes.size()),
                                   is_utf8_text(bytes) ? "UTF-8" : detected_encoding(bytes));
    std::string text;
    return units.tempSubString(units.charAt(0) == u'\uFEFF' ? 1 : 0).toUTF8String(text);
}

}  // namespace spillway::documents
