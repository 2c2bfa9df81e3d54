#include <array>

#include "text/encoder.h"
#include "text/merge_table.h"
#include "text/pair_merger.h"
#include "text/pre_tokenizer.h"

namespace spillway::text {
namespace {

/// Cuts text into words, then joins each word's bytes in the order of the file's list of merges.
class BytePairEncoder final : public Encoder {
public:
    BytePairEncoder(const gguf::Metadata& metadata, const Vocabulary& vocabulary,
                    const SplitRule& rule)
        : vocabulary_(vocabulary),
          rule_(rule),
          pre_tokenizer_(rule),
          merges_(metadata, vocabulary, Spelling::ByteLevel) {
        for (size_t byte = 0; byte < byte_tokens_.size(); ++byte) {
            byte_tokens_[byte] = vocabulary.find(std::string(1, static_cast<char>(byte)))
                                     .value_or(PairMerger::no_token);
        }
    }

    void encode(std::string_view text, std::vector<Token>& tokens) const override {
        using Symbol = PairMerger::Symbol;
        const auto join = [&](const Symbol& left, const Symbol& right) {
            return merges_.find(left.token, right.token);
        };
        // A few vocabularies lack bytes that their training text never had. Those are left out.
        const auto emit = [&](const Symbol& symbol) {
            if (symbol.token != PairMerger::no_token) tokens.push_back(symbol.token);
        };
        PairMerger merger;
        for (const std::string_view word : pre_tokenizer_.split(text)) {
            if (const auto token = rule_.whole_words ? vocabulary_.find(word) : std::nullopt) {
                tokens.push_back(*token);
                continue;
            }
            for (const unsigned char byte : word) merger.add(byte_tokens_[byte], 1);
            merger.finish_word(join, emit);
        }
    }

    [[nodiscard]] Habits habits() const override { return {.adds_bos = rule_.adds_bos}; }

private:
    const Vocabulary& vocabulary_;
    const SplitRule& rule_;
    PreTokenizer pre_tokenizer_;
    MergeTable merges_;
    std::array<Token, 256> byte_tokens_{};
};

}  // namespace

std::unique_ptr<Encoder> make_byte_pair_encoder(const gguf::Metadata& metadata,
                                                const Vocabulary& vocabulary,
                                                std::vector<std::string>& warnings) {
    const std::string name = metadata.string("tokenizer.ggml.pre").value_or("default");
    return std::make_unique<BytePairEncoder>(metadata, vocabulary,
                                             choose_split_rule(name, vocabulary, warnings));
}

}  // namespace spillway::text
