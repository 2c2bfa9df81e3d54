#include "runtime/draft_choice.h"

#include <fmt/format.h>

#include <set>

#include "log/log.h"

namespace spillway {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> heads_beside(const fs::path& model) {
    std::set<fs::path> paths;
    std::error_code unreadable;
    for (const fs::directory_entry& entry :
         fs::directory_iterator(fs::absolute(model).parent_path(), unreadable)) {
        if (entry.path().filename().string().starts_with("mtp-") &&
            entry.path().extension() == ".gguf")
            paths.insert(entry.path());
    }
    return paths;
}

ChosenDraft find_head(const ModelFile& target, const text::Tokenizer& tokenizer) {
    if (has_draft_head(target.gguf)) {
        try {
            return {std::make_unique<DraftModel>(target.gguf)};
        } catch (const Error& error) {
            return {nullptr, std::string("The file's draft head is not used. ") + error.what()};
        }
    }
    for (const fs::path& path : heads_beside(target.info.path)) {
        try {
            auto head = std::make_unique<DraftModel>(path, target, tokenizer);
            if (head->is_head()) return {std::move(head)};
        } catch (const Error& error) {
            log::info("{} is not for this model: {}", path.string(), error.what());
        }
    }
    return {};
}

}  // namespace

ChosenDraft choose_draft(const LoadOptions& options, const ModelFile& target,
                         const text::Tokenizer& tokenizer) {
    const Speculation& speculation = options.speculation;
    if (speculation.nodes < 0 || speculation.nodes > Speculation::max_nodes) {
        throw Error(fmt::format("A draft tree has 1 to {} nodes, or 0 for as many as pay.",
                                Speculation::max_nodes));
    }
    if (speculation.draft != DraftChoice::Auto) return {};
    const bool is_named = !speculation.draft_model.empty();
    const auto unused = [&](const char* reason) -> ChosenDraft {
        if (!is_named && !has_draft_head(target.gguf)) return {};
        return {nullptr,
                fmt::format("The draft {} is not used: {}.", is_named ? "model" : "head", reason)};
    };
    if (options.shortcuts.early_exit) return unused("early exit turns speculation off");
    if (!is_named) return find_head(target, tokenizer);
    auto draft = std::make_unique<DraftModel>(speculation.draft_model, target, tokenizer);
    if (!draft->spec().takes_trees) return unused("its architecture cannot guess a tree");
    return {std::move(draft)};
}

bool head_takes_the_room(const Plan& with_head, const LoadOptions& options) {
    const int layers = static_cast<int>(with_head.layers.size());
    const bool spills = !options.resident_layers && with_head.resident_layers < layers &&
                        with_head.resident_layers + with_head.layers_evicted_by_draft == layers;
    return spills || !with_head.refusal.empty();
}

int prepare_target_for_trees(ModelSpec& target, const ModelSpec* draft,
                             const LoadOptions& options) {
    // A node of a 27B's log takes 3.5 MB, so 64 of them take the room of about one layer.
    const Speculation& speculation = options.speculation;
    const int nodes = speculation.nodes > 0 ? speculation.nodes : draft != nullptr ? 64 : 16;
    const bool guesses = speculation.draft != DraftChoice::Off && !options.shortcuts.early_exit;
    target.logged_nodes = guesses ? nodes : 0;
    const HeadSpec* head = draft != nullptr && draft->head ? &*draft->head : nullptr;
    target.kept_state_width = head != nullptr ? draft->width : 0;
    target.tapped_layers = head != nullptr ? head->tapped_layers : std::vector<int>();
    return nodes;
}

void prepare_for_trees(ModelSpec& target, DraftModel* draft, const LoadOptions& options) {
    const int nodes =
        prepare_target_for_trees(target, draft != nullptr ? &draft->spec() : nullptr, options);
    if (draft != nullptr) draft->set_logged_nodes(nodes);
}

}  // namespace spillway
