#include "decode/layer_shortcuts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "spillway/error.h"

namespace spillway {
namespace {

double cosine(std::span<const float> a, std::span<const float> b) {
    const auto dot = [](std::span<const float> x, std::span<const float> y) {
        return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
    };
    return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

}  // namespace

void LayerShortcuts::validate(const Shortcuts& settings) {
    for (const std::optional<float>& threshold : {settings.skip_threshold, settings.early_exit}) {
        if (!threshold || (*threshold >= 0 && *threshold <= 1)) continue;
        throw Error("The thresholds for skipping layers and for early exit are between 0 and 1.");
    }
}

LayerShortcuts::LayerShortcuts(Context& context, const WeightStore& weights,
                               const Shortcuts& settings)
    : context_(context),
      settings_(settings),
      layers_(context.runner().spec().layer_count()),
      skippable_(weights.streamed_layers()) {
    std::erase_if(skippable_, [&](int layer) {
        return layer == 0 || layer + 1 == layers_ || context.sequence().cache().is_shared(layer);
    });
    if (skippable_.empty()) settings_.skip_threshold.reset();
    if (!context.sequence().takes_guesses())
        settings_.early_exit.reset();  // Each exit takes a token back.
}

int LayerShortcuts::tokens_to_watch() const {
    return settings_.skip_threshold ? 16 : 1;
}

Taps* LayerShortcuts::watch_prompt() {
    watches_prompt_ = true;
    return settings_.skip_threshold ? this : nullptr;
}

void LayerShortcuts::begin_reply() {
    // The skipped layers will have no keys and values for the reply, so the next turn reads it
    // anew.
    if (!skipped_.empty()) rollback_.emplace(context_);
}

std::span<const float> LayerShortcuts::logits_after(std::span<const Token> text,
                                                    const std::stop_token& stop) {
    // A token whose pass ended early is dropped, and rides along with later ones until a pass goes
    // all the way. That costs a streamed pass nothing, and leaves exact keys and values.
    constexpr int max_riders = 16;
    context_.retain(text.first(text.size() - 1));
    const int before = context_.size();
    watches_prompt_ = exited_ = false;
    const bool may_exit = exits_early() && std::ssize(text) - before <= max_riders;
    const int row =
        context_.read_rest(text, {Phase::Decode, {stop}, skipped_, may_exit ? this : nullptr});
    if (exited_) {
        ++early_exits_;
        context_.truncate(before);
    }
    return context_.logits(row);
}

bool LayerShortcuts::after_layer(int layer, Activations residual) {
    if (watches_prompt_) {
        const int tokens = std::min(residual.tokens, tokens_to_watch());
        if (likeness(layer, residual, tokens) >= settings_.skip_threshold &&
            std::ranges::binary_search(skippable_, layer))
            skipped_.push_back(layer);
        return true;
    }
    exited_ = likeness(layer, residual, 1) >= settings_.early_exit && 2 * layer >= layers_ &&
              layer + 1 < layers_;
    return !exited_;
}

double LayerShortcuts::likeness(int layer, Activations residual, int tokens) {
    const size_t width = residual.width;
    std::vector<float> rows(tokens * width);
    Queue& queue = context_.runner().device().compute();
    queue.copy(rows.data(), residual.data + (residual.tokens - tokens) * width,
               rows.size() * sizeof(float));
    queue.finish();

    double sum = 0;
    for (size_t at = 0; layer > 0 && at < rows.size(); at += width)
        sum += cosine({&rows[at], width}, {&last_residual_[at], width});
    last_residual_ = std::move(rows);
    return layer > 0 ? sum / tokens : -1;
}

}  // namespace spillway
