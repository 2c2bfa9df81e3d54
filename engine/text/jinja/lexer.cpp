#include "text/jinja/lexer.h"

#include <algorithm>
#include <charconv>

#include "gguf/input_file.h"
#include "text/jinja/strings.h"
#include "text/utf8.h"

namespace spillway::text::jinja {
namespace {

constexpr size_t max_source_bytes = 1 << 20;

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

bool is_name_letter(char letter) {
    const auto byte = static_cast<unsigned char>(letter);
    return is_digit(letter) || byte == '_' || ((byte | 0x20U) >= 'a' && (byte | 0x20U) <= 'z');
}

/// Every kind of line end becomes "\n", and the last one goes, as does a byte order mark.
std::string normalize(std::string_view source) {
    if (source.starts_with("\xef\xbb\xbf")) source.remove_prefix(3);
    std::string text;
    for (size_t at = 0; at < source.size(); ++at) {
        if (source.substr(at, 2) != "\r\n") text += source[at] == '\r' ? '\n' : source[at];
    }
    if (text.ends_with('\n')) text.pop_back();
    return utf8::repair(text);
}

class Lexer {
public:
    explicit Lexer(std::string_view source) : source_(normalize(source)) {}

    std::vector<Lexeme> run() {
        while (at_ < source_.size()) {
            read_text(find_tag());
            if (accept("{#")) {
                skip_comment();
            } else if (const size_t raw_start = match_bare_tag(at_, "raw"); raw_start != 0) {
                read_raw(raw_start);
            } else if (accept("{%")) {
                read_tag(Type::BlockStart, "%}");
            } else if (accept("{{")) {
                read_tag(Type::OutputStart, "}}");
            }
        }
        add(Type::End, "the end");
        return std::move(lexemes_);
    }

private:
    using Type = Lexeme::Type;

    [[nodiscard]] std::string_view from(size_t at) const {
        return std::string_view(source_).substr(at);
    }
    [[nodiscard]] char peek(size_t ahead = 0) const {
        return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
    }
    void add(Type type, std::string_view text) {
        lexemes_.push_back({type, std::string(text), line_});
    }

    std::string_view take(size_t bytes) {
        const std::string_view taken = from(at_).substr(0, bytes);
        line_ += static_cast<int>(std::ranges::count(taken, '\n'));
        at_ += taken.size();
        return taken;
    }

    bool accept(std::string_view text) {
        return from(at_).starts_with(text) && !take(text.size()).empty();
    }

    [[nodiscard]] size_t find_tag() const {
        for (size_t at = at_; (at = source_.find('{', at)) != std::string::npos; ++at) {
            const char next = source_[at + 1];
            if (next == '{' || next == '%' || next == '#') return at;
        }
        return source_.size();
    }

    /// Reads up to the tag at `tag`, less the white space that the tag removes.
    void read_text(size_t tag) {
        const bool starts_line = at_ == 0 || source_[at_ - 1] == '\n';
        std::string_view text = take(tag - at_);
        if (peek(2) == '-') {
            text.remove_suffix(trailing_space(text));
        } else if (peek() == '{' && peek(1) != '{' && peek(2) != '+') {
            const size_t line_start = text.rfind('\n') + 1;
            const std::string_view margin = text.substr(line_start);
            if ((line_start > 0 || starts_line) && leading_space(margin) == margin.size()) {
                text.remove_suffix(margin.size());
            }
        }
        if (!text.empty()) add(Type::Text, text);
    }

    /// Removes the white space after a tag whose closing mark follows `sign`.
    void skip_after_tag(char sign, bool trims_line_end) {
        if (sign == '-') take(leading_space(from(at_)));
        if (sign != '-' && sign != '+' && trims_line_end) accept("\n");
    }

    void skip_comment() {
        if (!accept("-")) accept("+");
        const size_t end = source_.find("#}", at_);
        if (end == std::string::npos) throw LocatedError(line_, "a comment is never closed");
        const char sign = end > at_ ? source_[end - 1] : ' ';
        take(end + 2 - at_);
        skip_after_tag(sign, true);
    }

    /// The end of a block tag at `at` that holds only `word`; 0 if there is none.
    [[nodiscard]] size_t match_bare_tag(size_t at, std::string_view word) const {
        const auto skip_sign = [&] { at += source_[at] == '-' || source_[at] == '+' ? 1 : 0; };
        if (!from(at).starts_with("{%")) return 0;
        at += 2;
        skip_sign();
        at += leading_space(from(at));
        if (!from(at).starts_with(word)) return 0;
        at += word.size();
        at += leading_space(from(at));
        skip_sign();
        return from(at).starts_with("%}") ? at + 2 : 0;
    }

    void read_raw(size_t start) {
        take(start - at_);
        skip_after_tag(source_[start - 3], false);
        for (size_t tag = at_; (tag = source_.find("{%", tag)) != std::string::npos; ++tag) {
            const size_t end = match_bare_tag(tag, "endraw");
            if (end == 0) continue;
            read_text(tag);
            take(end - at_);
            skip_after_tag(source_[end - 3], true);
            return;
        }
        throw LocatedError(line_, "a raw block is never closed");
    }

    void read_tag(Type type, std::string_view close) {
        const int first_line = line_;
        add(type, "a tag");
        if (!accept("-")) accept("+");
        int open_braces = 0;
        while (take(leading_space(from(at_))), at_ < source_.size()) {
            const char first = peek();
            const size_t sign_bytes = first == '-' || first == '+' ? 1 : 0;
            if (open_braces == 0 && from(at_ + sign_bytes).starts_with(close)) {
                add(Type::TagEnd, take(sign_bytes + close.size()));
                skip_after_tag(first, type == Type::BlockStart);
                return;
            }
            if (first == '{') ++open_braces;
            if (first == '}') --open_braces;
            read_lexeme();
        }
        throw LocatedError(first_line, "a tag is never closed");
    }

    void read_lexeme() {
        if (peek() == '"' || peek() == '\'') return read_string();
        if (is_digit(peek())) return read_number();
        size_t length = 0;
        while (is_name_letter(peek(length))) ++length;
        if (length > 0) return add(Type::Name, take(length));

        for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
            if (accept(pair)) return add(Type::Symbol, pair);
        }
        const std::string_view symbol = take(1);
        if (std::string_view("+-*/%~[](){}<>=.:|,").find(symbol) == std::string_view::npos) {
            throw LocatedError(line_, "unexpected " + gguf::printable(symbol));
        }
        add(Type::Symbol, symbol);
    }

    void read_number() {
        const bool is_index = source_[at_ - 1] == '.';  // As in rows.0.1
        size_t length = 0;
        const auto skip_digits_after = [&](size_t bytes) {
            if (!is_digit(peek(length + bytes))) return;
            length += bytes;
            while (is_digit(peek(length)) || peek(length) == '_') ++length;
        };
        skip_digits_after(0);
        if (!is_index && peek(length) == '.') skip_digits_after(1);
        if (!is_index && (peek(length) == 'e' || peek(length) == 'E')) {
            skip_digits_after(peek(length + 1) == '-' || peek(length + 1) == '+' ? 2 : 1);
        }
        add(Type::Number, take(length));
        std::erase(lexemes_.back().text, '_');
    }

    void read_string() {
        const int first_line = line_;
        const std::string_view quote = take(1);
        std::string text;
        while (!accept(quote)) {
            if (at_ == source_.size()) throw LocatedError(first_line, "a string is never closed");
            text += accept("\\") ? read_escape() : std::string(take(1));
        }
        add(Type::String, text);
    }

    std::string read_escape() {
        constexpr std::string_view letters = "abfnrtv\\'\"";
        constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\'\"";
        if (const size_t index = letters.find(peek()); index != std::string_view::npos) {
            take(1);
            return {meanings[index]};
        }
        if (accept("\n")) return {};
        if (accept("x")) return read_code(2, 16);
        if (accept("u")) return read_code(4, 16);
        if (accept("U")) return read_code(8, 16);
        size_t octal_digits = 0;
        while (octal_digits < 3 && peek(octal_digits) >= '0' && peek(octal_digits) <= '7') {
            ++octal_digits;
        }
        return octal_digits > 0 ? read_code(octal_digits, 8) : "\\";
    }

    std::string read_code(size_t length, int base) {
        const std::string_view digits = take(length);
        uint32_t code = 0;
        const char* end = std::from_chars(digits.begin(), digits.end(), code, base).ptr;
        if (end != digits.end() || digits.size() < length) {
            throw LocatedError(line_, "a string has a broken escape");
        }
        return utf8::encode(code);
    }

    std::string source_;
    size_t at_ = 0;
    int line_ = 1;
    std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view source) {
    if (source.size() > max_source_bytes) throw Error("it is longer than 1 MiB");
    return Lexer(source).run();
}

}  // namespace spillway::text::jinja
