#include "model/workspace.h"

#include <algorithm>
#include <cstring>

namespace spillway {
namespace {

/// A token's share of the BatchViews, at most: slots, a position and a row of the mask.
constexpr size_t view_bytes_per_token = sizeof(BatchSlots) + sizeof(int32_t) + max_tree_slots / 8;

int taps_width(const ModelSpec& spec) {
    return static_cast<int>(spec.tapped_layers.size()) * spec.width;
}

}  // namespace

WorkspaceLayout::WorkspaceLayout(const ModelSpec& spec, const DeviceTraits& traits,
                                 int max_batch_tokens)
    : batch_tokens(max_batch_tokens) {
    size_t end = 0;
    const auto take = [&end](size_t bytes) {
        const size_t start = end;
        end += round_up(bytes, 256);
        return start;
    };
    const auto tokens = static_cast<size_t>(batch_tokens);
    const auto floats = [&](int width) { return take(tokens * width * sizeof(float)); };
    const auto operand = [&](int width) {
        return take(tokens * padded_width(width) * traits.operand_element_bytes);
    };
    const size_t logit_row_bytes = spec.logit_count() * sizeof(float);

    take(tokens * view_bytes_per_token);
    residual = floats(spec.residual_width());
    layer_inputs = floats(spec.layer_count() * spec.layer_input_width);
    ngrams = floats(spec.ngrams ? spec.width : 0);
    states = floats(spec.state_width());
    host_logits = end;
    host_bytes = end + logit_row_bytes;

    // Buffers that are never in use together share memory. An operand with padding cannot, since
    // that must stay finite.
    const auto is_padded = [](int width) { return padded_width(width) != width; };
    bool shares = !is_padded(spec.width) && !is_padded(spec.layer_input_width);
    LayerWidths widest(spec.layers.front());
    int scratch_width = spec.layer_input_width;
    size_t part_bytes = 0;
    for (const LayerSpec& layer : spec.layers) {
        const LayerWidths widths(layer);
        shares = shares && !is_padded(widths.mixed) && !is_padded(widths.hidden);
        widest.projected = std::max(widest.projected, widths.projected);
        widest.mixed = std::max(widest.mixed, widths.mixed);
        widest.hidden = std::max({widest.hidden, widths.hidden, spec.layer_input_width});
        widest.expert_hidden = std::max(widest.expert_hidden, widths.expert_hidden);
        const bool has_branch = layer.mixer.post_norm || layer.feed_forward.post_norm ||
                                layer.input || layer.ngram ||
                                (layer.mixture && layer.has_dense_step());
        scratch_width = std::max({scratch_width, widths.side, has_branch ? spec.width : 0});
        Arena arena(nullptr, batch_tokens, traits.operand_element_bytes);
        const PartBuffers counted(arena, spec, layer);
        part_bytes = std::max(part_bytes, arena.used_bytes());
    }
    taps = floats(taps_width(spec));
    taps_in = operand(taps_width(spec));
    embedded = operand(spec.layer_input_width > 0 ? spec.width : 0);
    scratch = floats(scratch_width);
    parts = take(part_bytes);

    const int used = spec.used_experts;
    choices = take(sizeof(int32_t) * tokens * used);
    choice_weights = floats(used);
    expert_scores = floats(used > 0 ? spec.experts + 1 : 0);  // One is the shared expert's.
    expert_indices =
        take(sizeof(int32_t) * spillway::expert_indices(batch_tokens * used, spec.experts));
    expert_inputs = operand(used * padded_width(spec.width));
    expert_hidden = operand(used * padded_width(widest.expert_hidden));

    size_t furthest = 0;
    const auto overlay = [&](size_t start) {
        furthest = std::max(furthest, end);
        if (shares) end = start;
    };
    normed = operand(spec.width);
    overlay(normed);
    mixed = operand(widest.mixed);
    end = std::max(furthest, end);
    projected = floats(widest.projected);
    overlay(projected);
    hidden = operand(widest.hidden);
    overlay(projected);
    expert_results = floats(used * spec.width);
    overlay(projected);
    logits = take(std::min(batch_tokens, logit_rows) * logit_row_bytes);
    end = std::max(furthest, end);
    device_bytes = end;
}

int batch_tokens_for(const ModelSpec& spec, const DeviceTraits& traits, int context_tokens) {
    constexpr int step = 512;
    constexpr int largest = 4096;
    const uint64_t allowance = spec.weight_bytes() / 125;
    int tokens = step;
    while (tokens < largest &&
           WorkspaceLayout(spec, traits, tokens + step).device_bytes <= allowance)
        tokens += step;
    // A window's cache has room for so many slots beyond the window.
    if (cache_spec(spec).widest_window() > 0) tokens = std::min(tokens, max_tree_slots);
    return std::min(tokens, context_tokens);
}

Activations SegmentView::rows_of(Activations all) const {
    return {all.data + first_row * all.width, batch.tokens, all.width};
}

Operand SegmentView::rows_of(Operand all) const {
    all.data = static_cast<uint8_t*>(all.data) +
               first_row * padded_width(all.width) * operand_element_bytes;
    all.tokens = batch.tokens;
    return all;
}

Workspace::Workspace(Device& device, const ModelSpec& spec, int max_batch_tokens)
    : device_(device),
      spec_(spec),
      layout_(spec, device.traits(), max_batch_tokens),
      memory_(device.allocate(layout_.device_bytes)),
      host_(device.pin(allocate_pages(layout_.host_bytes))) {
    constexpr size_t short_input_bytes = size_t{1} << 20;
    if (device.traits().is_gpu) mapped_ = device.allocate_mapped(short_input_bytes);
}

PassBuffers Workspace::buffers(int tokens, int layer) const {
    const auto floats = [&](size_t offset, int width) {
        return Activations{memory_.as<float>(offset), tokens, width};
    };
    const auto operand = [&](size_t offset, int width) {
        return Operand{memory_.data() + offset, tokens, width};
    };
    const LayerWidths widths(spec_.layers[layer]);
    const int input_width = spec_.layer_input_width;
    const int choices = tokens * spec_.used_experts;
    Arena arena(memory_.data() + layout_.parts, tokens, device_.traits().operand_element_bytes);
    const PartBuffers parts(arena, spec_, spec_.layers[layer]);
    const Activations residual = floats(layout_.residual, spec_.residual_width());
    const bool has_streams = spec_.streams.count > 1;
    return {
        .residual = residual,
        .input = has_streams ? parts.streams.merged : residual,
        .sum = has_streams ? parts.streams.result : residual,
        .normed = operand(layout_.normed, spec_.width),
        .projected = floats(layout_.projected, widths.projected),
        .mixed = operand(layout_.mixed, widths.mixed),
        .hidden = operand(layout_.hidden, widths.hidden),
        .branch = floats(layout_.scratch, spec_.width),
        .side = floats(layout_.scratch, widths.side),
        .input_term = floats(layout_.scratch, input_width),
        .layer_input = floats(layout_.layer_inputs + sizeof(float) * layer * tokens * input_width,
                              input_width),
        .gated_input = operand(layout_.hidden, input_width),
        .embedded = operand(layout_.embedded, spec_.width),
        .experts = {.in = operand(layout_.normed, spec_.width),
                    .routing = {spec_.experts, spec_.used_experts,
                                memory_.as<int32_t>(layout_.choices),
                                memory_.as<float>(layout_.choice_weights),
                                floats(layout_.expert_scores, spec_.experts + 1)},
                    .activation = spec_.activation,
                    .indices = memory_.as<int32_t>(layout_.expert_indices),
                    .gathered = {memory_.data() + layout_.expert_inputs, choices, widths.expert},
                    .hidden = {memory_.data() + layout_.expert_hidden, choices,
                               widths.expert_hidden},
                    .results = {memory_.as<float>(layout_.expert_results), choices, widths.expert}},
        .ngrams = floats(layout_.ngrams, spec_.width),
        .states = floats(layout_.states, spec_.state_width()),
        .taps = floats(layout_.taps, taps_width(spec_)),
        .taps_in = operand(layout_.taps_in, taps_width(spec_)),
        .parts = parts,
    };
}

Activations Workspace::logits(int tokens) const {
    return {memory_.as<float>(layout_.logits), tokens, spec_.logit_count()};
}

size_t Workspace::write_views(std::span<const Batch> batches) {
    device_.compute().finish();
    mapped_bytes_used_ = 0;
    size_t first_row = 0;
    segments_.clear();
    angles_.clear();
    size_t start = layout_.residual;
    const auto prepend = [&]<class Item>(const Item* items, size_t count, size_t room) {
        start -= room * sizeof(Item);
        std::copy_n(items, count, host_.as<Item>(start));
        return memory_.as<Item>(start);
    };
    for (const Batch& batch : batches) {
        const size_t count = batch.tokens.size();
        const size_t mask_room = std::min<size_t>(count, max_tree_slots) * max_tree_slots / 32;
        const BatchView view{static_cast<int>(count), prepend(&batch.slots, 1, 1),
                             prepend(batch.positions.data(), count, count),
                             prepend(batch.mask.data(), batch.mask.size(), mask_room)};
        segments_.push_back(
            {segments_.size(), first_row, view, device_.traits().operand_element_bytes});
        first_row += count;
    }
    return start / 256 * 256;
}

void Workspace::resume(const Batch& batch, std::span<const LayerSpec> layers,
                       const WeightSource& weights) {
    const size_t start = write_views({&batch, 1});
    upload(start, layout_.residual - start);
    if (std::ranges::any_of(layers, [](const LayerSpec& layer) { return layer.ngram.has_value(); }))
        upload_ngrams({&batch, 1}, weights);
}

void Workspace::upload_input(std::span<const Batch> batches, const WeightSource& weights) {
    const size_t start = write_views(batches);
    std::vector<Token> tokens;
    for (const Batch& batch : batches)
        tokens.insert(tokens.end(), batch.tokens.begin(), batch.tokens.end());
    std::ranges::replace_if(tokens, is_picture, 0);
    std::vector<Token> rows;  // Each stream starts as the token's embedding.
    for (const Token token : tokens) rows.insert(rows.end(), spec_.streams.count, token);
    weights.gather_rows(spec_.embeddings, rows, spec_.embedding_scale,
                        host_.as<float>(layout_.residual));
    for (SegmentView& segment : segments_) add_pictures(batches[segment.index], segment);

    upload(start, layout_.residual - start + rows.size() * spec_.width * sizeof(float));
    if (spec_.layer_input_width > 0) upload_layer_inputs(tokens, weights);
    if (spec_.ngrams) upload_ngrams(batches, weights);
    if (spec_.is_draft_head()) upload_states(batches);
}

void Workspace::add_pictures(const Batch& batch, SegmentView& segment) {
    if (batch.pictures == nullptr) return;
    const Pictures& pictures = *batch.pictures;
    segment.both_ways = pictures.both_ways;
    const size_t width = spec_.width;
    std::vector<float> angles;
    for (int row = 0; row < segment.batch.tokens; ++row) {
        const int slot = batch.slots.first_slot + row;
        if (const Tile* tile = pictures.at(slot)) {
            std::copy_n(&tile->embeddings[(slot - tile->first_slot) * width], width,
                        host_.as<float>(layout_.residual) + (segment.first_row + row) * width);
        }
        if (!pictures.has_grid_positions()) continue;
        for (int pair = 0; const double frequency : spec_.ropes.front().frequencies)
            angles.push_back(static_cast<float>(pictures.position(slot, pair++) * frequency));
    }
    if (angles.empty()) return;
    const size_t bytes = angles.size() * sizeof(float);
    const Buffer& buffer = angles_.emplace_back(device_.allocate(bytes));
    device_.compute().copy(buffer.data(), angles.data(), bytes);
    device_.compute().finish();
    segment.angles = buffer.as<float>();
}

void Workspace::upload_states(std::span<const Batch> batches) {
    const size_t row_bytes = sizeof(float) * spec_.width;
    size_t end = layout_.states;
    for (const Batch& batch : batches) {
        std::memset(host_.data() + end, 0, batch.tokens.size() * row_bytes);
        for (size_t row = 0; row < batch.input_states.size(); ++row) {
            if (const float* state = batch.input_states[row])
                std::memcpy(host_.data() + end + row * row_bytes, state, row_bytes);
        }
        end += batch.tokens.size() * row_bytes;
    }
    upload(layout_.states, end - layout_.states);
}

void Workspace::upload_ngrams(std::span<const Batch> batches, const WeightSource& weights) {
    const NgramTable& ngrams = spec_.ngrams.value();
    std::vector<int32_t> rows;
    for (const Batch& batch : batches) ngrams.append_rows(batch, rows);
    weights.gather_rows(ngrams.table, rows, 1, host_.as<float>(layout_.ngrams));
    upload(layout_.ngrams, rows.size() * ngrams.table.shape[0] * sizeof(float));
}

/// They go as [layers][tokens][width], so that each layer's are one matrix.
void Workspace::upload_layer_inputs(std::span<const Token> tokens, const WeightSource& weights) {
    const size_t width = spec_.layer_input_width;
    const size_t layers = spec_.layers.size();
    std::vector<float> rows(tokens.size() * layers * width);
    weights.gather_rows(spec_.layer_embeddings, tokens, spec_.layer_embedding_scale, rows.data());
    auto* inputs = host_.as<float>(layout_.layer_inputs);
    for (size_t token = 0; token < tokens.size(); ++token) {
        for (size_t layer = 0; layer < layers; ++layer) {
            std::copy_n(&rows[(token * layers + layer) * width], width,
                        inputs + (layer * tokens.size() + token) * width);
        }
    }
    upload(layout_.layer_inputs, rows.size() * sizeof(float));
    const PassBuffers pass = buffers(static_cast<int>(tokens.size()));
    device_.convert(pass.residual, pass.embedded);
}

/// A plain copy waits for the weights that are being fetched ahead, which a short pass would feel.
void Workspace::upload(size_t offset, size_t bytes) {
    if (mapped_bytes_used_ + bytes > mapped_.bytes())
        return device_.compute().copy(memory_.data() + offset, host_.data() + offset, bytes);
    uint8_t* from = mapped_.data() + mapped_bytes_used_;
    mapped_bytes_used_ += round_up(bytes, 256);
    std::memcpy(from, host_.data() + offset, bytes);
    device_.copy_mapped(memory_.data() + offset, from, bytes);
}

std::span<const float> Workspace::download_logits(int row) {
    const std::span<float> to(host_.as<float>(layout_.host_logits), spec_.logit_count());
    device_.compute().copy(to.data(), logits(1).data + row * to.size(), to.size_bytes());
    device_.compute().finish();
    return to;
}

}  // namespace spillway
