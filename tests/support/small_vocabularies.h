// Tokenizers that are small enough to work out by hand.
#pragma once

#include "gguf/metadata.h"
#include "text/utf8.h"

namespace spillway::testing {

/// Ids 0 to 255 are the bytes, then come `words` and `controls`. The first control is BOS and the
/// second EOS.
inline gguf::Metadata small_vocabulary(bool byte_level, const std::vector<std::string>& words,
                                       const std::vector<std::string>& controls) {
    constexpr std::string_view hex = "0123456789ABCDEF";
    std::vector<std::string> pieces;
    char32_t stand_in = U'Ā';
    for (char32_t byte = 0; byte < 256; ++byte) {
        const bool is_hidden = byte <= U' ' || (byte >= 0x7f && byte <= 0xa0) || byte == 0xad;
        pieces.push_back(byte_level ? text::utf8::encode(is_hidden ? stand_in++ : byte)
                                    : std::string("<0x") + hex[byte / 16] + hex[byte % 16] + ">");
    }
    pieces.insert(pieces.end(), words.begin(), words.end());
    std::vector<int64_t> types(pieces.size(), 1);
    gguf::Metadata metadata;
    metadata.set("tokenizer.ggml.bos_token_id", std::ssize(pieces));
    metadata.set("tokenizer.ggml.eos_token_id", std::ssize(pieces) + 1);
    pieces.insert(pieces.end(), controls.begin(), controls.end());
    types.resize(pieces.size(), 3);
    std::vector<double> scores;
    while (scores.size() < pieces.size()) scores.push_back(-static_cast<double>(scores.size()));

    metadata.set("tokenizer.ggml.model", std::string(byte_level ? "gpt2" : "llama"));
    metadata.set("tokenizer.ggml.tokens", pieces);
    metadata.set("tokenizer.ggml.token_type", types);
    metadata.set("tokenizer.ggml.scores", scores);
    return metadata;
}

/// 256 bc, 257 ab, 258 aa, 259 " a", 260 12, 261 abc (which no merge makes), 262 <s>, 263 </s>,
/// 264 <|im_start|>, 265 <|im_end|>.
inline gguf::Metadata byte_pair_vocabulary(const std::string& pre_tokenizer = "gpt-2") {
    gguf::Metadata metadata = small_vocabulary(true, {"bc", "ab", "aa", "Ġa", "12", "abc"},
                                               {"<s>", "</s>", "<|im_start|>", "<|im_end|>"});
    metadata.set("tokenizer.ggml.merges",
                 std::vector<std::string>{"b c", "a b", "a a", "Ġ a", "1 2"});
    metadata.set("tokenizer.ggml.pre", pre_tokenizer);
    return metadata;
}

/// Best first: 256 bc, 257 ab, 258 aa, 259 " a", 260 " ", 261 a, 262 <s>, 263 </s>.
inline gguf::Metadata sentence_piece_vocabulary() {
    return small_vocabulary(false, {"bc", "ab", "aa", "▁a", "▁", "a"}, {"<s>", "</s>"});
}

}  // namespace spillway::testing
