#pragma once

#include "decode/kv_cache.h"
#include "decode/slot_tree.h"
#include "model/transformer.h"

namespace spillway {

/// A text that the model has read, and the means to read more of it. For the engine thread alone.
class Context {
public:
    Context(Device& device, const ModelSpec& spec, const ModelFiles& files, WeightStore& weights,
            int capacity, KvType kv_type = KvType::F16);

    [[nodiscard]] int size() const { return slots_.size(); }
    [[nodiscard]] int capacity() const { return capacity_; }
    [[nodiscard]] int batch_tokens() const { return transformer_.batch_tokens(); }
    /// How many there have been.
    [[nodiscard]] int passes() const { return passes_; }

    [[nodiscard]] int common_prefix(std::span<const Token> tokens) const {
        return slots_.common_prefix(tokens);
    }
    void truncate(int size) { slots_.truncate(size); }

    /// One pass over at most `batch_tokens` nodes. If it throws, the context is as it was.
    void evaluate(std::span<const Node> nodes, const Control& control = {});
    /// The same for tokens that continue the text.
    void extend(std::span<const Token> tokens, const Control& control = {});
    /// For a node of the last pass; see Transformer::logits.
    std::span<const float> logits(int index) { return transformer_.logits(index); }
    void exercise_output() { transformer_.exercise_output(); }

private:
    int capacity_;
    int vocabulary_size_;
    int passes_ = 0;
    SlotTree slots_;
    KvCache cache_;
    Transformer transformer_;
};

}  // namespace spillway
