#pragma once

#include <memory>

#include "text/vocabulary.h"

namespace spillway::text {

/// One algorithm that turns text into tokens. It refers to the vocabulary it was made from.
class Encoder {
public:
    /// What holds when the file does not say.
    struct Habits {
        bool adds_bos = false;
        bool adds_space = false;  ///< At the start of the text, and after each special token.
    };

    virtual ~Encoder() = default;

    /// `text` is valid UTF-8 with no special tokens in it.
    virtual void encode(std::string_view text, std::vector<Token>& tokens) const = 0;
    [[nodiscard]] virtual Habits habits() const = 0;
};

std::unique_ptr<Encoder> make_sentence_piece_encoder(const gguf::Metadata& metadata,
                                                     const Vocabulary& vocabulary);

std::unique_ptr<Encoder> make_byte_pair_encoder(const gguf::Metadata& metadata,
                                                const Vocabulary& vocabulary,
                                                std::vector<std::string>& warnings);

}  // namespace spillway::text
