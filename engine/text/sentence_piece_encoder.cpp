#include <array>
#include <bitset>
#include <cmath>

#include "spillway/error.h"
#include "text/encoder.h"
#include "text/merge_table.h"
#include "text/pair_merger.h"
#include "text/utf8.h"

namespace spillway::text {
namespace {

std::vector<double> read_scores(const gguf::Metadata& metadata, int tokens) {
    std::vector<double> scores = metadata.numbers("tokenizer.ggml.scores");
    if (scores.empty()) scores.resize(tokens);
    const auto is_nan = [](double score) { return std::isnan(score); };
    if (std::ssize(scores) != tokens || std::ranges::any_of(scores, is_nan)) {
        throw Error("The model lacks a score for some of its tokens. Download it again.");
    }
    return scores;
}

/// Starts from characters, and joins the neighbours that make the piece with the highest score, or
/// for Gemma 4 those that come first in a list of merges. What is in no piece becomes byte tokens.
class SentencePieceEncoder final : public Encoder {
public:
    SentencePieceEncoder(const gguf::Metadata& metadata, const Vocabulary& vocabulary)
        : vocabulary_(vocabulary) {
        if (metadata.string("tokenizer.ggml.model") == "gemma4") {
            merges_.emplace(metadata, vocabulary, Spelling::SentencePiece);
        } else {
            scores_ = read_scores(metadata, vocabulary.size());
        }
        byte_tokens_.fill(vocabulary.special(metadata, "unknown").value_or(0));
        for (Token token = 0; token < vocabulary.size(); ++token) {
            const std::string& text = vocabulary.text(token);
            if (vocabulary.kind(token) == TokenKind::Byte) {
                byte_tokens_[static_cast<uint8_t>(text[0])] = token;
            }
            for (size_t at = 1; at < text.size(); ++at) joinable_.set(pair_at(text, at));
        }
    }

    void encode(std::string_view text, std::vector<Token>& tokens) const override {
        const std::string spaced = decode_piece(text, Spelling::SentencePiece);
        const std::string_view all = spaced;
        PairMerger merger;
        size_t word_start = 0;
        for (size_t at = 0; at < all.size();) {
            const size_t bytes = utf8::first(all.substr(at)).bytes;
            merger.add(vocabulary_.find(all.substr(at, bytes)).value_or(PairMerger::no_token),
                       bytes);
            at += bytes;
            if (at < all.size() && joinable_[pair_at(all, at)]) continue;
            finish_word(merger, all.substr(word_start, at - word_start), tokens);
            word_start = at;
        }
    }

    [[nodiscard]] Habits habits() const override {
        return {.adds_bos = true, .adds_space = !merges_};
    }

private:
    using Symbol = PairMerger::Symbol;

    static size_t pair_at(std::string_view text, size_t at) {
        return static_cast<uint8_t>(text[at - 1]) * 256U + static_cast<uint8_t>(text[at]);
    }

    void finish_word(PairMerger& merger, std::string_view word, std::vector<Token>& tokens) const {
        // For Gemma 4, a run of line ends that is a token needs no merges.
        const auto is_line_ends = [&] { return word.find_first_not_of('\n') == std::string::npos; };
        const auto whole = merges_ && is_line_ends() ? vocabulary_.find(word) : std::nullopt;
        const auto join = [&](const Symbol& left, const Symbol& right) -> std::optional<Join> {
            if (whole) return Join{0, *whole};
            if (merges_) return merges_->find(left.token, right.token);
            const auto token = vocabulary_.find(word.substr(left.at, left.bytes + right.bytes));
            if (!token) return std::nullopt;
            return Join{static_cast<float>(-scores_[*token]), *token};
        };
        merger.finish_word(join, [&](const Symbol& symbol) {
            if (symbol.token != PairMerger::no_token) return tokens.push_back(symbol.token);
            for (const unsigned char byte : word.substr(symbol.at, symbol.bytes)) {
                tokens.push_back(byte_tokens_[byte]);
            }
        });
    }

    const Vocabulary& vocabulary_;
    std::vector<double> scores_;
    std::optional<MergeTable> merges_;  ///< In place of the scores.
    std::array<Token, 256> byte_tokens_{};
    /// The pairs of bytes that some piece has side by side. Between any other two, text can be cut
    /// into words without changing the result.
    std::bitset<1 << 16> joinable_;
};

}  // namespace

std::unique_ptr<Encoder> make_sentence_piece_encoder(const gguf::Metadata& metadata,
                                                     const Vocabulary& vocabulary) {
    return std::make_unique<SentencePieceEncoder>(metadata, vocabulary);
}

}  // namespace spillway::text
