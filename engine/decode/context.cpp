#include "decode/context.h"

#include <fmt/core.h>

#include <algorithm>

#include "spillway/error.h"

namespace spillway {

Context::Context(Device& device, const ModelSpec& spec, const ModelFiles& files,
                 WeightStore& weights, int capacity, KvType kv_type)
    : capacity_(capacity),
      vocabulary_size_(spec.vocabulary_size),
      takes_trees_(spec.takes_trees),
      cache_(device, spec, capacity, kv_type),
      transformer_(device, spec, files, weights, cache_.layers(), capacity) {}

void Context::retain(std::span<const Token> text) {
    const std::vector<int> moved = slots_.retain(text);
    const int first = size() - static_cast<int>(moved.size());
    try {
        cache_.gather(moved, first);
    } catch (...) {
        slots_.truncate(first);
        throw;
    }
    slots_.truncate(cache_.resumable(size(), size()));
}

void Context::evaluate(std::span<const Node> nodes, const Control& control, const Route& route) {
    const int before = size();
    const auto count = static_cast<int>(nodes.size());
    if (before + count > capacity_) {
        throw Error(
            fmt::format("{} tokens do not fit a context of {}.", before + count, capacity_));
    }
    if (count < 1 || count > batch_tokens()) {
        throw Error(fmt::format("A pass takes 1 to {} tokens, not {}.", batch_tokens(), count));
    }
    for (const Node& node : nodes) {
        if (node.token >= 0 && node.token < vocabulary_size_) continue;
        throw Error(fmt::format("There is no token {} in this model's vocabulary of {}.",
                                node.token, vocabulary_size_));
    }

    const Batch batch = slots_.append(nodes);
    try {
        if (!takes_trees_ && batch.slots.mask_words > 0)
            throw Error("A model with recurrent layers cannot read a tree of tokens.");
        refill_cache(batch.slots, control.stop);
        run_pass(batch, control, route);
    } catch (...) {
        slots_.truncate(before);
        throw;
    }
}

void Context::run_pass(const Batch& batch, const Control& control, const Route& route) {
    control.throw_if_stopped();
    const auto tokens = static_cast<int>(batch.tokens.size());
    cache_.begin_pass(batch.slots.first_slot, tokens);
    transformer_.forward(batch, control, route);
    cache_.end_pass(batch.slots.first_slot + tokens);
    ++passes_;
}

void Context::refill_cache(const BatchSlots& next, const std::stop_token& stop) {
    const int held = cache_.resumable(next.first_slot, next.mask_start);
    if (held == next.first_slot) return;
    SlotTree again = slots_;
    again.truncate(held);
    while (again.size() < next.first_slot) {
        const int count = std::min(next.first_slot - again.size(), batch_tokens());
        run_pass(again.append(slots_.nodes().subspan(again.size(), count)), {stop}, {});
    }
}

void Context::extend(std::span<const Token> tokens, const Control& control, const Route& route) {
    evaluate(slots_.chain(tokens), control, route);
}

int Context::read_rest(std::span<const Token> text, const Control& control, const Route& route) {
    int count = 0;
    while (size() < std::ssize(text)) {
        count = std::min(static_cast<int>(text.size()) - size(), batch_tokens());
        extend(text.subspan(size(), count), control, route);
    }
    return count - 1;
}

}  // namespace spillway
