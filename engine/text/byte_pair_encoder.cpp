#include <array>

#include "spillway/error.h"
#include "text/encoder.h"
#include "text/pair_merger.h"
#include "text/pre_tokenizer.h"

namespace spillway::text {
namespace {

/// Cuts text into words, then joins each word's bytes in the order of the file's list of merges.
class BytePairEncoder final : public Encoder {
public:
    BytePairEncoder(const gguf::Metadata& metadata, const Vocabulary& vocabulary,
                    const SplitRule& rule)
        : vocabulary_(vocabulary), rule_(rule), pre_tokenizer_(rule) {
        for (size_t byte = 0; byte < byte_tokens_.size(); ++byte) {
            byte_tokens_[byte] = vocabulary.find(std::string(1, static_cast<char>(byte)))
                                     .value_or(PairMerger::no_token);
        }
        const auto merges = metadata.strings("tokenizer.ggml.merges");
        if (merges.empty()) {
            throw Error("The model's tokenizer has no merges. Download a newer GGUF of it.");
        }
        merges_.reserve(merges.size());
        for (const std::string& merge : merges) add_merge(merge);
    }

    void encode(std::string_view text, std::vector<Token>& tokens) const override {
        using Symbol = PairMerger::Symbol;
        const auto join = [&](const Symbol& left, const Symbol& right) {
            const auto merge = merges_.find(pair_key(left.token, right.token));
            return merge == merges_.end() ? std::nullopt : std::optional(merge->second);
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
    static uint64_t pair_key(Token left, Token right) {
        return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
    }

    /// `merge` is two pieces with a space between. One whose result is no token can never apply.
    void add_merge(std::string_view merge) {
        const size_t space = merge.find(' ', 1);
        if (space == std::string_view::npos) return;
        const std::string first = decode_piece(merge.substr(0, space), Spelling::ByteLevel);
        const std::string second = decode_piece(merge.substr(space + 1), Spelling::ByteLevel);
        const auto left = vocabulary_.find(first);
        const auto right = vocabulary_.find(second);
        const auto joined = vocabulary_.find(first + second);
        if (!left || !right || !joined) return;
        merges_.emplace(pair_key(*left, *right), Join{static_cast<float>(merges_.size()), *joined});
    }

    const Vocabulary& vocabulary_;
    const SplitRule& rule_;
    PreTokenizer pre_tokenizer_;
    std::array<Token, 256> byte_tokens_{};
    std::unordered_map<uint64_t, Join> merges_;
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
