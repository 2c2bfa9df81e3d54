// Qwen 2 has biases, Qwen 3 has norms of heads, and from Qwen3-Next on most layers are a DeltaNet.
#include "model/arch/architectures.h"
#include "model/arch/rope.h"
#include "spillway/error.h"

namespace spillway {
namespace {

DeltaShape read_delta_heads(const SpecReader& reader, const LayerReader& layer, bool grouped) {
    const DeltaShape shape{.heads = reader.count("ssm.time_step_rank", max_heads),
                           .key_heads = reader.count("ssm.group_count", max_heads),
                           .size = reader.count("ssm.state_size", max_delta_size),
                           .grouped = grouped,
                           .projections_by_group = grouped && layer.has("ssm_in.weight"),
                           .gates_by_group = grouped && layer.has("ssm_ba.weight")};
    if (shape.size % delta_size_step != 0 || shape.heads % shape.key_heads != 0 ||
        reader.integer("ssm.inner_size") != shape.heads * shape.size ||
        reader.integer("ssm.conv_kernel") != convolution_taps) {
        throw Error(
            "The shape of the model's recurrent layers (its ssm settings) is not supported.");
    }
    return shape;
}

MixerSpec read_delta_net(const LayerReader& layer, const DeltaShape& shape) {
    const int mixed = shape.heads * shape.size;
    const VectorId norm = layer.input_norm("attn_norm");
    std::vector in = layer.stack(shape.projections_by_group ? "ssm_in" : "attn_qkv_gate",
                                 {{"attn_qkv", shape.channels()}, {"attn_gate", mixed}});
    const std::vector gates = layer.stack(shape.gates_by_group ? "ssm_ba" : "ssm_beta_alpha",
                                          {{"ssm_beta", shape.heads}, {"ssm_alpha", shape.heads}});
    in.insert(in.end(), gates.begin(), gates.end());
    return {
        .norm = norm,
        .in = std::move(in),
        .delta_net =
            DeltaNetSpec{
                .heads = shape,
                .convolution =
                    layer.vector("ssm_conv1d.weight", {convolution_taps, shape.channels()}),
                .step_bias = layer.vector("ssm_dt.bias", {shape.heads}),
                .decay_rate = layer.vector("ssm_a", {shape.heads}),
                .norm = layer.vector("ssm_norm.weight", {shape.size}),
            },
        .out = layer.matrix_out("ssm_out", mixed),
    };
}

}  // namespace

void read_delta_hybrid(SpecReader& reader, bool grouped, ModelSpec& spec) {
    for (const LayerReader& layer : LayerReader::all(reader, spec)) {
        spec.layers.push_back(layer.after(
            layer.has("ssm_a") ? read_delta_net(layer, read_delta_heads(reader, layer, grouped))
                               : layer.attention({.heads = layer.heads(), .gated = true}),
            "post_attention_norm"));
    }
    // Pairs may turn by time, height or width, which for text are all the position.
    spec.ropes = {read_rope(reader, spec.layers, Pairing::Halves)};
}

ModelSpec read_qwen2(SpecReader& reader) {
    ModelSpec spec = read_llama(reader);
    spec.ropes.front().halves = true;
    return spec;
}

ModelSpec read_qwen3next(SpecReader& reader) {
    ModelSpec spec = read_outline(reader);
    read_delta_hybrid(reader, true, spec);
    return spec;
}

/// Converters reorder the heads, unless they say otherwise or keep Qwen3-Next's matrix of gates.
ModelSpec read_qwen35(SpecReader& reader) {
    ModelSpec spec = read_outline(reader);
    const bool reordered =
        reader.flag("ssm.v_head_reordered", !reader.has_tensor("blk.0.ssm_ba.weight"));
    read_delta_hybrid(reader, !reordered, spec);
    return spec;
}

}  // namespace spillway
