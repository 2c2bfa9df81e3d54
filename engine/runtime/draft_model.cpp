#include "runtime/draft_model.h"

#include <fmt/format.h>

#include "plan/footprint.h"
#include "spillway/engine.h"

namespace spillway {
namespace {

template <class Read>
auto about_draft(Read read) {
    try {
        return read();
    } catch (const Error& error) {
        throw Error(std::string("The draft model cannot be used. ") + error.what());
    }
}

bool is_ordinary(const text::Vocabulary& vocabulary, Token token) {
    return token < vocabulary.size() && (vocabulary.kind(token) == text::TokenKind::Normal ||
                                         vocabulary.kind(token) == text::TokenKind::Byte);
}

/// Tokens that were added to a vocabulary, or pad it, may differ. Some files call those ordinary,
/// so a few ordinary ones may be missing from either side.
void require_same_vocabulary(const text::Vocabulary& target, const text::Vocabulary& draft) {
    const std::string advice = "Choose a smaller model of the same family.";
    int shared = 0;
    int unshared = 0;
    for (Token token = 0; token < std::max(target.size(), draft.size()); ++token) {
        const int sides =
            (is_ordinary(target, token) ? 1 : 0) + (is_ordinary(draft, token) ? 1 : 0);
        if (sides == 2 && target.text(token) != draft.text(token)) {
            throw Error(fmt::format(
                "The draft model has another vocabulary: its token {} stands for other text. {}",
                token, advice));
        }
        shared += sides == 2 ? 1 : 0;
        unshared += sides == 1 ? 1 : 0;
    }
    if (unshared > shared / 8) {
        throw Error(fmt::format(
            "The draft model has another vocabulary: {} tokens, against the model's {}. {}",
            draft.size(), target.size(), advice));
    }
}

std::vector<Token> read_tokens(const ModelFiles& files, const gguf::Tensor& table,
                               int vocabulary_size) {
    std::vector<int64_t> stored(table.elements());
    files.read(extent_of(table), reinterpret_cast<uint8_t*>(stored.data()));
    std::vector<Token> tokens;
    for (const int64_t token : stored) {
        if (token < 0 || token >= vocabulary_size)
            throw Error("The draft head guesses tokens that the model lacks (in its tensor d2t).");
        tokens.push_back(static_cast<Token>(token));
    }
    return tokens;
}

}  // namespace

DraftModel::DraftModel(const std::filesystem::path& path, const ModelFile& target,
                       const text::Tokenizer& tokenizer)
    : DraftModel(about_draft([&] { return gguf::File(path, true); }), target, tokenizer) {}

DraftModel::DraftModel(const gguf::File& file, const ModelFile& target,
                       const text::Tokenizer& tokenizer)
    : spec_(about_draft(
          [&] { return file.is_draft_head() ? read_draft_head(file) : read_model_spec(file); })),
      files_(file.shards()) {
    if (spec_.head) {
        if (spec_.head->kind == HeadKind::Mtp &&
            file.metadata().string("general.architecture") != target.info.architecture)
            throw Error("The draft head was made for a model of another shape.");
        attach_head(spec_, target.spec);
        if (const std::optional<gguf::Tensor>& table = spec_.head->token_table)
            spec_.head->guessed_tokens = read_tokens(files_, *table, spec_.vocabulary_size);
    }
    require_same_vocabulary(tokenizer.vocabulary(), text::Tokenizer(file.metadata()).vocabulary());
}

DraftModel::DraftModel(const gguf::File& target)
    : spec_(read_draft_head(target)), files_(target.shards()) {}

void DraftModel::load(LoadedModel& target, int context_tokens, const Control& control) {
    Device& device = target.runner.device();
    loaded_ = std::make_unique<LoadedModel>(device, spec_, files_, traffic_, context_tokens);
    WeightStore& weights = loaded_->weights;
    if (spec_.borrows_output) weights.borrow_output(target.weights);
    if (spec_.borrows_embeddings) weights.borrow_embeddings(target.weights);
    const Tier resident = resident_tier(device.traits().has_own_memory);
    weights.place({std::vector(weights.placement().layers.size(), resident)}, control);
    if (!spec_.head || spec_.head->tapped_layers.empty()) return;
    const Parameters& vectors = weights.parameters();
    target.runner.set_taps_projection({vectors[spec_.head->taps_norm],
                                       weights.fetch(0, Fusion).front(),
                                       vectors[spec_.head->state_norm], spec_.norm_epsilon});
}

void check_draft(const std::filesystem::path& model, const std::filesystem::path& draft) {
    const ModelFile target(model);
    const DraftModel checked(draft, target, text::Tokenizer(target.gguf.metadata()));
    if (!checked.spec().takes_trees)
        throw Error("The draft model's architecture cannot guess a tree.");
}

}  // namespace spillway
