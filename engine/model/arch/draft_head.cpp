// Which draft head a file has, and whether that suits a model.
#include <algorithm>

#include "model/arch/architectures.h"
#include "model/arch/rope.h"
#include "model/arch/unused_settings.h"
#include "spillway/error.h"

namespace spillway {
namespace {

/// The head that some models are trained with for multi-token prediction: one more layer.
ModelSpec read_mtp(SpecReader& reader) {
    ModelSpec spec = read_outline(reader);
    if (padded_width(2 * spec.width) != 2 * spec.width)
        throw Error("A draft head's width must be a multiple of four.");
    const LayerReader layer = LayerReader::draft_head(reader, spec);
    spec.layers = {layer.after(layer.attention({.heads = layer.heads(), .gated = true}),
                               "post_attention_norm")};
    spec.layers.front().fusion = {layer.norm("nextn.enorm"), layer.norm("nextn.hnorm"),
                                  layer.matrix_out("nextn.eh_proj", 2 * spec.width)};
    spec.ropes = {read_rope(reader, spec.layers, Pairing::Halves)};

    if (layer.has("nextn.embed_tokens.weight"))
        spec.embeddings = layer.matrix_in("nextn.embed_tokens", spec.vocabulary_size);
    if (layer.has("nextn.shared_head_norm.weight"))
        spec.output_norm = layer.norm("nextn.shared_head_norm");
    spec.borrows_output = !layer.has("nextn.shared_head_head.weight");
    if (!spec.borrows_output)
        spec.output = layer.matrix_in("nextn.shared_head_head", spec.vocabulary_size);
    spec.head = {HeadKind::Mtp, spec.width};
    spec.kept_state_width = spec.width;
    return spec;
}

}  // namespace

bool has_draft_head(const gguf::File& file) {
    return std::ranges::any_of(file.tensors(), [](const gguf::Tensor& tensor) {
        return tensor.name.ends_with(".nextn.eh_proj.weight");
    });
}

ModelSpec read_draft_head(const gguf::File& file) {
    const std::string name = file.metadata().string("general.architecture").value_or("");
    SpecReader reader(file, name);
    ModelSpec spec;
    if (name == "eagle3" || name == "dflash") {
        spec = name == "eagle3" ? read_eagle3(reader) : read_dflash(reader, file.metadata());
        refuse_unused_settings(file.metadata(), name, reader);
        reader.require_all_tensors_used();
    } else if (name == "qwen35" || name == "qwen35moe") {
        spec = read_mtp(reader);
    } else {
        throw Error(
            "The draft heads that are supported are EAGLE-3, DFlash, and the MTP heads of the "
            "architectures qwen35 and qwen35moe.");
    }
    spec.vectors = reader.vectors();
    return spec;
}

void attach_head(ModelSpec& head, const ModelSpec& target) {
    const HeadSpec& own = head.head.value();
    if (head.borrows_embeddings) head.embeddings = target.embeddings;
    if (head.borrows_output) head.output = target.output;
    head.vocabulary_size = static_cast<int>(head.embeddings.shape[1]);
    const auto is_layer = [&](int layer) { return layer <= target.layer_count(); };
    const bool suits =
        target.streams.count == 1 && own.target_width == target.width &&
        head.embeddings.shape[0] == head.width && head.output.shape[0] == head.width &&
        head.vocabulary_size == target.vocabulary_size &&
        (own.token_table || head.logit_count() == head.vocabulary_size) &&
        own.mask_token < head.vocabulary_size && std::ranges::all_of(own.tapped_layers, is_layer);
    if (!suits) throw Error("The draft head was made for a model of another shape.");
}

}  // namespace spillway
