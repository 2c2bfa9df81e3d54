// Qwen3.8-Flash-Next: Qwen 3.5 with residual streams in place of norms, an indexer for its
// attention, and a table of n-grams.
#include <algorithm>
#include <limits>

#include "model/arch/architectures.h"
#include "spillway/error.h"

namespace spillway {
namespace {

constexpr int max_streams = 16;
constexpr int max_stream_rank = 4096;

/// The streams are averaged, and so is what their gates and scores are made of. The norm does that.
VectorId read_merging_norm(SpecReader& reader, const std::string& name, const ModelSpec& spec) {
    return reader.flat_vector(name, spec.residual_width(),
                              1 / static_cast<float>(spec.streams.count));
}

/// `step` starts the names of the tensors.
StreamSpec read_streams(SpecReader& reader, const LayerReader& layer, const std::string& step,
                        const ModelSpec& spec) {
    const auto& [count, rank, output_down, output_up] = spec.streams;
    return {read_merging_norm(reader, layer.full_name(step + "_norm.weight"), spec),
            layer.stack(step + "_down_inject", {{step + "_down", rank}, {step + "_inject", count}},
                        spec.residual_width()),
            layer.matrix(step + "_up", spec.residual_width(), rank)};
}

void read_indexer(const SpecReader& reader, const LayerReader& layer, const RopeSpec& rope,
                  MixerSpec& mixer) {
    const std::string ratios = "attention.compress_ratios";
    const std::optional<int64_t> listed = reader.listed(ratios, layer.index());
    const int budget = reader.count("attention.indexer.top_k", max_width);
    if ((listed ? listed : reader.integer(ratios)).value_or(0) == 0)
        return layer.ignore("indexer.");

    const int block_tokens = reader.count_in_layer(ratios, layer.index(), budget);
    const IndexerShape shape{
        reader.count("attention.indexer.head_count", max_heads),
        reader.multiple("attention.indexer.key_length", step_lanes, max_head_size), block_tokens,
        budget / block_tokens};
    if (budget % block_tokens != 0 || 2 * std::ssize(rope.frequencies) > shape.size)
        throw Error(
            "The shape of the model's indexer (its attention.indexer settings) is not supported.");
    mixer.side = {layer.matrix_in("indexer.q_proj", shape.heads * shape.size),
                  layer.matrix_in("indexer.k_proj", shape.size)};
    mixer.attention.value().indexer = {shape, layer.vector("indexer.q_norm.weight", {shape.size}),
                                       layer.vector("indexer.k_norm.weight", {shape.size})};
}

NgramTable read_ngram_table(SpecReader& reader, const ModelSpec& spec) {
    const std::string name = "per_layer_token_embd.weight";
    const int longest = reader.count("ple.ngram_size", Batch::max_ancestors + 1);
    const int heads_per_length = reader.count("ple.heads_per_ngram", max_heads);
    const int heads = (longest - 1) * heads_per_length;
    const int columns = reader.count("embedding_length_per_layer_input", spec.width);
    if (heads * columns != spec.width)
        throw Error(
            "The heads of the model's n-grams (its ple settings) do not add up to its width.");

    const int rows = reader.rows_of(name, std::numeric_limits<int32_t>::max());
    const std::span<const int64_t> multipliers = reader.integers("ple.layer_multipliers", longest);
    NgramTable ngrams{.table = reader.matrix(name, rows, columns),
                      .multipliers = {multipliers.begin(), multipliers.begin() + longest},
                      .separator = reader.amount("ple.eos_token_id", spec.vocabulary_size)};
    for (int head = 0; head < heads; ++head) {
        const int64_t first = reader.integers("ple.head_offsets", heads)[head];
        const int64_t count = reader.integers("ple.head_vocab_sizes", heads)[head];
        if (first < 0 || count < 1 || count > rows - first)
            throw Error("The model's ple.head_offsets and ple.head_vocab_sizes do not fit " + name +
                        ".");
        ngrams.heads.push_back(
            {2 + head / heads_per_length, static_cast<int>(first), static_cast<int>(count)});
    }
    return ngrams;
}

NgramSpec read_ngram_step(SpecReader& reader, const LayerReader& layer, const ModelSpec& spec) {
    const int width = spec.residual_width();
    const auto norm = [&](const char* name) {
        return reader.flat_vector(layer.full_name(name), width);
    };
    const auto longest = static_cast<int>(spec.ngrams.value().multipliers.size());
    return {layer.matrix_in("ple_key", width),
            layer.matrix_in("ple_value", spec.width),
            norm("ple_norm_key.weight"),
            norm("ple_norm_query.weight"),
            norm("ple_norm_conv.weight"),
            layer.convolution("ple_conv1d",
                              {width, reader.count("ple.conv_kernel", max_taps), longest})};
}

}  // namespace

ModelSpec read_qwen4exp(SpecReader& reader) {
    const int count = reader.count("hyper_connection.count", max_streams);
    const int rank = reader.multiple("hyper_connection.low_rank", step_lanes, max_stream_rank);
    ModelSpec spec = read_outline(reader, {}, {count, rank});
    const int width = count * reader.multiple("embedding_length", step_lanes, max_width / count);
    if (count == 1) throw Error("The model's hyper_connection.count must be above 1.");
    spec.output_norm = read_merging_norm(reader, "output_hc_norm.weight", spec);
    spec.streams.output_down = reader.vector("output_hc_down.weight", {width, rank});
    spec.streams.output_up = reader.vector("output_hc_up.weight", {rank, width});

    const std::span<const int64_t> ngram_layers = reader.integers("ple.layers", 0);
    if (ngram_layers.size() > 1)
        throw Error("Models with n-grams in several layers are not supported.");
    if (!ngram_layers.empty()) spec.ngrams = read_ngram_table(reader, spec);

    read_delta_hybrid(reader, false, spec);
    spec.takes_trees = false;  // Its indexer's blocks are runs of slots.
    for (const LayerReader& layer : LayerReader::all(reader, spec)) {
        LayerSpec& parts = spec.layers[layer.index()];
        parts.mixer.streams = read_streams(reader, layer, "hc_attn", spec);
        parts.feed_forward.streams = read_streams(reader, layer, "hc_ffn", spec);
        if (parts.mixer.delta_net) {
            parts.mixer.delta_net->sigmoid_gate = true;
        } else {
            read_indexer(reader, layer, spec.ropes.front(), parts.mixer);
        }
        if (std::ranges::count(ngram_layers, layer.index()) > 0)
            parts.ngram = read_ngram_step(reader, layer, spec);
    }
    return spec;
}

}  // namespace spillway
