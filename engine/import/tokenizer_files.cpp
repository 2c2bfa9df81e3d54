#include "import/tokenizer_files.h"

#include <algorithm>
#include <unordered_map>

#include "text/pre_tokenizer.h"

namespace spillway::importer {
namespace {

using text::TokenKind;

struct Pieces {
    std::vector<std::string> texts;
    std::vector<int32_t> kinds;
    std::unordered_map<std::string, uint32_t> ids;
};

/// Ids that no token has, as where the embeddings are padded to a round number, stay unused.
Pieces read_pieces(const Json& tokenizer, int64_t size) {
    Pieces pieces;
    for (int64_t id = 0; id < size; ++id) pieces.texts.push_back("[PAD" + std::to_string(id) + "]");
    pieces.kinds.assign(size, static_cast<int32_t>(TokenKind::Unused));
    const auto add = [&](const Json& id_field, const std::string& text, TokenKind kind) {
        const int64_t id = id_field.integer(0, size - 1);
        pieces.texts[id] = text;
        pieces.kinds[id] = static_cast<int32_t>(kind);
        pieces.ids[text] = id;
    };
    const bool has_bytes = tokenizer["model"]["byte_fallback"].flag();
    for (const Json& entry : tokenizer["model"]["vocab"].fields()) {
        const bool is_byte = has_bytes && entry.key().size() == 6 && entry.key().starts_with("<0x");
        add(entry, entry.key(), is_byte ? TokenKind::Byte : TokenKind::Normal);
    }
    for (const Json& entry : tokenizer["added_tokens"].items()) {
        add(entry["id"], entry["content"].text(),
            entry["special"].flag() ? TokenKind::Control : TokenKind::UserDefined);
    }
    return pieces;
}

/// Each is two pieces with a space between; newer files store them as pairs.
std::vector<std::string> read_merges(const Json& model) {
    std::vector<std::string> merges;
    for (const Json& merge : model["merges"].items()) {
        if (merge.is_text()) {
            merges.push_back(merge.text());
            continue;
        }
        const std::vector<Json> pair = merge.items();
        if (pair.size() != 2) merge.refuse("should hold pairs");
        merges.push_back(pair[0].text() + " " + pair[1].text());
    }
    if (merges.empty()) model["merges"].refuse("is missing");
    return merges;
}

/// The steps of a stage that may be absent, a single step or a sequence.
std::vector<Json> steps_of(const Json& stage, std::string_view list_key) {
    if (stage.is_null()) return {};
    return stage["type"].is("Sequence") ? stage[list_key].items() : std::vector{stage};
}

std::string split_rule_name(const Json& tokenizer) {
    const Json stage = tokenizer["pre_tokenizer"];
    const std::string unknown = "is of a kind that does not import. Download a GGUF of the model";
    std::vector<std::string_view> patterns;
    for (const Json& step : steps_of(stage, "pretokenizers")) {
        if (step["type"].is("Digits") && step["individual_digits"].flag()) {
            patterns.emplace_back(R"(\p{N})");
        } else if (step["type"].is("Split") && step["behavior"].is("Isolated")) {
            patterns.emplace_back(step["pattern"]["Regex"].text());
        } else if (!step["type"].is("ByteLevel") || step["add_prefix_space"].flag()) {
            stage.refuse(unknown);
        } else if (step["use_regex"].is_null() || step["use_regex"].flag()) {
            patterns.push_back(text::gpt2_words);
        }
    }
    patterns.resize(std::max(patterns.size(), text::SplitRule().patterns.size()));
    for (const text::SplitRule& rule : text::split_rules()) {
        if (std::ranges::equal(rule.patterns, patterns) &&
            rule.whole_words == tokenizer["model"]["ignore_merges"].flag()) {
            return std::string(rule.names[0]);
        }
    }
    stage.refuse(unknown);
}

/// SentencePiece's scores, as the order in which the merges first make each piece.
std::vector<float> scores_from(const std::vector<std::string>& merges, const Pieces& pieces) {
    std::vector<float> scores(pieces.texts.size(), -static_cast<float>(merges.size()));
    for (size_t rank = merges.size(); rank-- > 0;) {
        std::string joined = merges[rank];
        std::erase(joined, ' ');
        const auto id = pieces.ids.find(joined);
        if (id != pieces.ids.end()) scores[id->second] = -static_cast<float>(rank);
    }
    return scores;
}

bool prepends_space(const Json& tokenizer) {
    const Json stage = tokenizer["pre_tokenizer"];
    if (stage["type"].is("Metaspace")) return !stage["prepend_scheme"].is("never");
    return std::ranges::any_of(steps_of(tokenizer["normalizer"], "normalizers"),
                               [](const Json& step) { return step["type"].is("Prepend"); });
}

bool prepends_bos(const Json& tokenizer, const Json& settings) {
    if (!settings["add_bos_token"].is_null()) return settings["add_bos_token"].flag();
    return std::ranges::any_of(steps_of(tokenizer["post_processor"], "processors"),
                               [](const Json& step) {
                                   const std::vector<Json> parts = step["single"].items();
                                   return !parts.empty() && !parts[0]["SpecialToken"].is_null();
                               });
}

void add_special_tokens(const Json& settings, const Json& config, const Pieces& pieces,
                        gguf::Writer& writer) {
    for (const auto& [theirs, ours] :
         {std::pair{"bos_token", "bos"}, {"eos_token", "eos"}, {"unk_token", "unknown"}}) {
        const std::string key = std::string("tokenizer.ggml.") + ours + "_token_id";
        const Json named = settings[theirs];
        const Json numbered = config[std::string(theirs) + "_id"];
        if (!named.is_null()) {
            const auto id = pieces.ids.find((named.is_text() ? named : named["content"]).text());
            if (id == pieces.ids.end()) named.refuse("is not in the vocabulary");
            writer.set(key, id->second);
        } else if (!numbered.is_null() && !numbered.is_list()) {
            writer.set(key,
                       static_cast<uint32_t>(numbered.integer(0, std::ssize(pieces.texts) - 1)));
        }
    }
}

/// Empty if the folder has none.
std::string read_chat_template(const std::filesystem::path& folder, const Json& settings) {
    const auto path = folder / "chat_template.jinja";
    if (std::error_code ignored; exists(path, ignored)) {
        gguf::InputFile file(path);
        if (file.size() > (1U << 20)) file.refuse("is too long for a chat template.");
        return file.read_text(file.size());
    }
    const Json entry = settings["chat_template"];
    if (entry.is_text()) return entry.text();
    for (const Json& choice : entry.items()) {
        if (choice["name"].is("default")) return choice["template"].text();
    }
    return {};
}

}  // namespace

void add_tokenizer(const std::filesystem::path& folder, const Json& config, int64_t size,
                   gguf::Writer& writer) {
    const Json tokenizer = Json::read(folder / "tokenizer.json");
    const Json settings = Json::read(folder / "tokenizer_config.json");
    const Json model = tokenizer["model"];
    if (!model["type"].is("BPE")) model["type"].refuse("should be BPE");

    const Pieces pieces = read_pieces(tokenizer, size);
    const std::vector<std::string> merges = read_merges(model);
    writer.set("tokenizer.ggml.tokens", pieces.texts);
    writer.set("tokenizer.ggml.token_type", pieces.kinds);
    if (model["byte_fallback"].flag()) {
        writer.set("tokenizer.ggml.model", "llama");
        writer.set("tokenizer.ggml.scores", scores_from(merges, pieces));
        writer.set("tokenizer.ggml.add_space_prefix", prepends_space(tokenizer));
    } else {
        writer.set("tokenizer.ggml.model", "gpt2");
        writer.set("tokenizer.ggml.pre", split_rule_name(tokenizer));
        writer.set("tokenizer.ggml.merges", merges);
    }
    writer.set("tokenizer.ggml.add_bos_token", prepends_bos(tokenizer, settings));
    add_special_tokens(settings, config, pieces, writer);
    if (const std::string source = read_chat_template(folder, settings); !source.empty()) {
        writer.set("tokenizer.chat_template", source);
    }
}

}  // namespace spillway::importer
