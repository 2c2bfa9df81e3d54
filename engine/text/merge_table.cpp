#include "text/merge_table.h"

#include "spillway/error.h"

namespace spillway::text {

MergeTable::MergeTable(const gguf::Metadata& metadata, const Vocabulary& vocabulary,
                       Spelling spelling) {
    const auto merges = metadata.strings("tokenizer.ggml.merges");
    if (merges.empty()) {
        throw Error("The model's tokenizer has no merges. Download a newer GGUF of it.");
    }
    joins_.reserve(merges.size());
    // Each is two pieces with a space between. One whose result is no token can never apply.
    for (const std::string_view merge : merges) {
        const size_t space = merge.find(' ', 1);
        if (space == std::string_view::npos) continue;
        const std::string first = decode_piece(merge.substr(0, space), spelling);
        const std::string second = decode_piece(merge.substr(space + 1), spelling);
        const auto left = vocabulary.find(first);
        const auto right = vocabulary.find(second);
        const auto joined = vocabulary.find(first + second);
        if (!left || !right || !joined) continue;
        joins_.emplace(pair_key(*left, *right), Join{static_cast<float>(joins_.size()), *joined});
    }
}

}  // namespace spillway::text
