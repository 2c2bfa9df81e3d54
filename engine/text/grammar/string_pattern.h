#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct pcre2_real_code_8;

namespace spillway::text {

/// A regular expression, which may match anywhere in a string. Texts are valid UTF-8.
class StringPattern {
public:
    /// Throws Error if it is malformed.
    explicit StringPattern(const std::string& pattern);

    [[nodiscard]] bool accepts(const std::string& text) const;
    /// False only if no string that starts so can match.
    [[nodiscard]] bool may_start_with(const std::string& text) const;

private:
    [[nodiscard]] int match(const std::string& text, uint32_t options) const;

    std::shared_ptr<const pcre2_real_code_8> code_;
    bool is_anchored_ = false;
};

}  // namespace spillway::text
