#include "model/transformer.h"

#include <algorithm>

#include "model/table_reader.h"
#include "stream/drain.h"

namespace spillway {
namespace {

/// Up to here a pass is so short that issuing its operations one by one would show.
constexpr int max_recorded_tokens = 64;

}  // namespace

void Transformer::run_layer(int layer, const PassBuffers& pass) {
    device_.norm_project(normed(2 * layer, pass), weights_.fetch(layer, QueryKeyValue), pass.qkv);
    device_.attend(pass.qkv, spec_.heads, rotation_, pass.batch, cache_[layer], pass.attended);
    device_.project_add(pass.attended, weights_.fetch(layer, AttentionOut).front(), pass.residual);

    const std::span<const WeightMatrix> gate_up = weights_.fetch(layer, GateUp);
    device_.norm_project_gated(normed(2 * layer + 1, pass), gate_up[0], gate_up[1], pass.hidden);
    device_.project_add(pass.hidden, weights_.fetch(layer, Down).front(), pass.residual);
}

void Transformer::forward(const Batch& batch, const Control& control, const Route& route) {
    control.throw_if_stopped();
    weights_.begin_pass(control.stop, route.skipped);
    gather_rows(files_, spec_.embeddings, batch.tokens, workspace_.begin_input());
    workspace_.upload_input(batch);

    const PassBuffers pass = workspace_.buffers(static_cast<int>(batch.tokens.size()));
    const bool is_plain = route.skipped.empty() && !route.watch;
    if (!is_plain || !replay_layers(pass)) run_layers(pass, control, route);
    weights_.end_pass();
    tokens_ = pass.batch.tokens;
    first_logits_ = end_logits_ = 0;
}

std::span<const float> Transformer::logits(int token, int rows) {
    if (token < first_logits_ || token >= end_logits_) {
        rows = std::min({rows, tokens_ - token, WorkspaceLayout::logit_rows});
        PassBuffers pass = workspace_.buffers(rows);
        pass.residual.data += static_cast<size_t>(token) * spec_.width;
        const WeightMatrix output = weights_.output();
        device_.norm_project(normed(2 * spec_.layer_count(), pass), {&output, 1},
                             workspace_.logits(rows));
        first_logits_ = token;
        end_logits_ = token + rows;
    }
    return workspace_.download_logits(token - first_logits_);
}

void Transformer::exercise_output() {
    const WeightMatrix output = weights_.output();
    device_.project(workspace_.buffers(1).normed, {&output, 1}, workspace_.logits(1));
    device_.compute().finish();
    first_logits_ = end_logits_ = 0;
}

void Transformer::run_layers(const PassBuffers& pass, const Control& control, const Route& route) {
    for (int layer = 0; layer < spec_.layer_count(); ++layer) {
        if (std::binary_search(route.skipped.begin(), route.skipped.end(), layer)) continue;
        run_layer(layer, pass);
        if (route.watch &&
            !route.watch(layer, workspace_.download_residual(pass, route.watched_tokens)))
            return;
        if (pass.batch.tokens > max_recorded_tokens) {
            // Keep close behind the device, so that progress is true and a stop is prompt.
            Fence& fence = *layer_done_[layer % layer_done_.size()];
            fence.wait();
            device_.compute().record(fence);
        }
        control.advance(layer + 1, spec_.layer_count());
    }
}

/// A short pass over resident weights is recorded the second time that its size comes up.
bool Transformer::replay_layers(const PassBuffers& pass) {
    if (!device_.traits().is_gpu || pass.batch.tokens > max_recorded_tokens ||
        !weights_.all_resident())
        return false;
    if (recorded_placement_ != weights_.placement_version()) recordings_.clear();
    recorded_placement_ = weights_.placement_version();

    const auto [entry, is_new] = recordings_.try_emplace(pass.batch.tokens);
    if (is_new) return false;
    if (!entry->second) {
        entry->second = device_.record([this, pass] {
            for (int layer = 0; layer < spec_.layer_count(); ++layer) run_layer(layer, pass);
        });
    }
    entry->second();
    return true;
}

Transformer::Transformer(Device& device, const ModelSpec& spec, const ModelFiles& files,
                         WeightStore& weights, std::vector<KvView> cache, int max_batch_tokens)
    : device_(device),
      spec_(spec),
      files_(files),
      weights_(weights),
      cache_(std::move(cache)),
      workspace_(device, spec, max_batch_tokens),
      vectors_(device.allocate(vector_bytes(spec))),
      rotation_{norm(2 * spec.layer_count() + 1), static_cast<int>(spec.rope.frequencies.size())},
      layer_done_{device.make_fence(), device.make_fence()} {
    upload_vectors();
}

Transformer::~Transformer() {
    drain(device_);
}

uint64_t Transformer::vector_bytes(const ModelSpec& spec) {
    return ((2 * spec.layers.size() + 1) * spec.width + spec.rope.frequencies.size()) *
           sizeof(float);
}

const float* Transformer::norm(int index) const {
    return vectors_.as<float>() + static_cast<size_t>(index) * spec_.width;
}

Normalization Transformer::normed(int index, const PassBuffers& pass) const {
    return {pass.residual, norm(index), spec_.norm_epsilon, pass.normed};
}

void Transformer::upload_vectors() {
    std::vector<float> all;
    const auto append = [&](const gguf::Tensor& tensor) {
        const std::vector<float> values = read_vector(files_, tensor);
        all.insert(all.end(), values.begin(), values.end());
    };
    for (const LayerSpec& layer : spec_.layers) {
        append(layer.attention_norm);
        append(layer.ffn_norm);
    }
    append(spec_.output_norm);

    const RopeSpec& rope = spec_.rope;
    const std::vector<float> divisors = rope.divisors ? read_vector(files_, *rope.divisors)
                                                      : std::vector(rope.frequencies.size(), 1.0F);
    for (size_t i = 0; i < divisors.size(); ++i)
        all.push_back(static_cast<float>(rope.frequencies[i] / divisors[i]));

    device_.compute().copy(vectors_.data(), all.data(), vectors_.bytes());
    device_.compute().finish();
}

}  // namespace spillway
