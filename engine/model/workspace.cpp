#include "model/workspace.h"

#include <algorithm>
#include <cstring>

namespace spillway {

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
    const size_t logit_row_bytes = spec.vocabulary_size * sizeof(float);

    slots = take(sizeof(BatchSlots));
    positions = take(tokens * sizeof(int32_t));
    mask = take(std::min<size_t>(tokens, max_tree_slots) * max_tree_slots / 8);
    residual = floats(spec.width);
    host_logits = end;
    host_bytes = end + logit_row_bytes;

    // Buffers that are never in use together share memory. An operand with padding cannot, since
    // that must stay finite.
    const auto is_padded = [](int width) { return padded_width(width) != width; };
    const bool shares =
        !is_padded(spec.width) && !is_padded(spec.attention_width()) && !is_padded(spec.ffn_width);
    size_t furthest = 0;
    const auto overlay = [&](size_t start) {
        furthest = std::max(furthest, end);
        if (shares) end = start;
    };
    normed = operand(spec.width);
    overlay(normed);
    attended = operand(spec.attention_width());
    end = std::max(furthest, end);
    qkv = floats(spec.qkv_width());
    overlay(qkv);
    hidden = operand(spec.ffn_width);
    overlay(qkv);
    logits = take(std::min(batch_tokens, logit_rows) * logit_row_bytes);
    end = std::max(furthest, end);
    device_bytes = end;
}

int batch_tokens_for(const ModelSpec& spec, const DeviceTraits& traits, int context_tokens) {
    constexpr int step = 512;
    constexpr int largest = 4096;
    const uint64_t allowance = weight_layout(spec).total_bytes() / 125;
    int tokens = step;
    while (tokens < largest &&
           WorkspaceLayout(spec, traits, tokens + step).device_bytes <= allowance)
        tokens += step;
    return std::min(tokens, context_tokens);
}

Workspace::Workspace(Device& device, const ModelSpec& spec, int max_batch_tokens)
    : device_(device),
      spec_(spec),
      layout_(spec, device.traits(), max_batch_tokens),
      memory_(device.allocate(layout_.device_bytes)),
      host_(device.pin(allocate_pages(layout_.host_bytes))) {}

PassBuffers Workspace::buffers(int tokens) const {
    return {
        .batch = {tokens, memory_.as<BatchSlots>(layout_.slots),
                  memory_.as<int32_t>(layout_.positions), memory_.as<uint32_t>(layout_.mask)},
        .residual = {memory_.as<float>(layout_.residual), tokens, spec_.width},
        .normed = {memory_.data() + layout_.normed, tokens, spec_.width},
        .qkv = {memory_.as<float>(layout_.qkv), tokens, spec_.qkv_width()},
        .attended = {memory_.data() + layout_.attended, tokens, spec_.attention_width()},
        .hidden = {memory_.data() + layout_.hidden, tokens, spec_.ffn_width},
    };
}

Activations Workspace::logits(int tokens) const {
    return {memory_.as<float>(layout_.logits), tokens, spec_.vocabulary_size};
}

float* Workspace::begin_input() {
    device_.compute().finish();
    return host_.as<float>(layout_.residual);
}

void Workspace::upload_input(const Batch& batch) {
    *host_.as<BatchSlots>(layout_.slots) = batch.slots;
    std::copy(batch.positions.begin(), batch.positions.end(), host_.as<int32_t>(layout_.positions));
    std::copy(batch.mask.begin(), batch.mask.end(), host_.as<uint32_t>(layout_.mask));
    const size_t bytes = layout_.residual + batch.tokens.size() * spec_.width * sizeof(float);
    device_.compute().copy(memory_.data(), host_.data(), bytes);
}

std::span<const float> Workspace::download_logits(int row) {
    const std::span<float> to(host_.as<float>(layout_.host_logits), spec_.vocabulary_size);
    device_.compute().copy(to.data(), logits(1).data + row * to.size(), to.size_bytes());
    device_.compute().finish();
    return to;
}

std::span<const float> Workspace::download_residual(const PassBuffers& pass, int tokens) {
    const auto width = static_cast<size_t>(spec_.width);
    const std::span<float> to(host_.as<float>(layout_.residual), tokens * width);
    device_.compute().copy(to.data(), pass.residual.data + (pass.residual.tokens - tokens) * width,
                           to.size_bytes());
    device_.compute().finish();
    return to;
}

}  // namespace spillway
