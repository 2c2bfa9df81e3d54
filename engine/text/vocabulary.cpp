#include "text/vocabulary.h"

#include <array>
#include <charconv>

#include "spillway/error.h"
#include "text/utf8.h"

namespace spillway::text {
namespace {

/// GPT-2's alphabet: printable Latin-1 stands for itself, and the other bytes follow from U+0100.
constexpr auto byte_of_letter = [] {
    std::array<int, 0x144> bytes{};
    bytes.fill(-1);
    int next = 0x100;
    for (int byte = 0; byte < 0x100; ++byte) {
        const bool is_printable = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
        bytes[is_printable ? byte : next++] = byte;
    }
    return bytes;
}();

std::optional<char> fallback_byte(std::string_view piece) {
    if (piece.size() != 6 || !piece.starts_with("<0x") || piece.back() != '>') return std::nullopt;
    unsigned char byte = 0;
    if (std::from_chars(&piece[3], &piece[5], byte, 16).ptr != &piece[5]) return std::nullopt;
    return static_cast<char>(byte);
}

/// Older converters left turn markers typed as ordinary or added tokens.
bool looks_like_control(std::string_view piece) {
    const auto between = [&](std::string_view open, std::string_view close) {
        return piece.size() > open.size() + close.size() && piece.starts_with(open) &&
               piece.ends_with(close);
    };
    return between("<|", "|>") || between("<｜", "｜>") || between("<", "_of_turn>");
}

TokenKind kind_of(std::string_view piece, int64_t type, Spelling spelling) {
    if (spelling == Spelling::SentencePiece && fallback_byte(piece)) return TokenKind::Byte;
    if (looks_like_control(piece)) return TokenKind::Control;
    const bool known =
        type >= static_cast<int>(TokenKind::Normal) && type <= static_cast<int>(TokenKind::Unused);
    return known ? static_cast<TokenKind>(type) : TokenKind::Normal;
}

}  // namespace

std::string decode_piece(std::string_view piece, Spelling spelling) {
    std::string text;
    while (!piece.empty()) {
        const auto [code, bytes] = utf8::first(piece);
        if (spelling == Spelling::SentencePiece && code == U'▁') {
            text += ' ';
        } else if (spelling == Spelling::ByteLevel && code < byte_of_letter.size() &&
                   byte_of_letter[code] >= 0) {
            text += static_cast<char>(byte_of_letter[code]);
        } else {
            text += piece.substr(0, bytes);
        }
        piece.remove_prefix(bytes);
    }
    return text;
}

Vocabulary::Vocabulary(const gguf::Metadata& metadata, Spelling spelling) {
    const auto pieces = metadata.strings("tokenizer.ggml.tokens");
    const auto types = metadata.integers("tokenizer.ggml.token_type");
    if (pieces.empty()) throw Error("The model has no vocabulary (tokenizer.ggml.tokens).");
    if (!types.empty() && types.size() != pieces.size()) {
        throw Error("The model has " + std::to_string(pieces.size()) + " tokens but " +
                    std::to_string(types.size()) + " token types. Download it again.");
    }

    texts_.assign(pieces.begin(), pieces.end());
    for (size_t i = 0; i < pieces.size(); ++i) {
        kinds_.push_back(kind_of(pieces[i], types.empty() ? 0 : types[i], spelling));
    }
    for (const char* role : {"bos", "eos", "eot", "eom"}) {
        // A model with no use for BOS may name any token, even a comma, that text still needs.
        const auto token = special(metadata, role);
        if (token && pieces[*token].ends_with('>') && pieces[*token].size() > 2)
            kinds_[*token] = TokenKind::Control;
    }

    plain_.reserve(pieces.size());
    for (Token token = 0; token < size(); ++token) {
        std::string& text = texts_[token];
        const TokenKind kind = kinds_[token];
        if (kind == TokenKind::Byte) {
            text.assign(1, fallback_byte(text).value_or(0));
        } else if (kind == TokenKind::Control || kind == TokenKind::Unknown) {
            controls_.emplace(text, token);
        } else if (kind != TokenKind::Unused) {
            // Byte-level files store added tokens as they are.
            if (kind == TokenKind::Normal || spelling == Spelling::SentencePiece) {
                text = decode_piece(text, spelling);
            }
            plain_.emplace(text, token);
        }
    }
}

std::optional<Token> Vocabulary::find(std::string_view text) const {
    const auto entry = plain_.find(text);
    return entry == plain_.end() ? std::nullopt : std::optional(entry->second);
}

std::optional<Token> Vocabulary::find_control(std::string_view text) const {
    const auto entry = controls_.find(text);
    return entry == controls_.end() ? std::nullopt : std::optional(entry->second);
}

std::optional<Token> Vocabulary::special(const gguf::Metadata& metadata,
                                         std::string_view role) const {
    const auto id = metadata.integer("tokenizer.ggml." + std::string(role) + "_token_id");
    if (!id || *id < 0 || *id >= size()) return std::nullopt;
    return static_cast<Token>(*id);
}

}  // namespace spillway::text
