#pragma once

#include "model/transformer.h"

namespace spillway {

/// Guesses at a layer's experts by asking its router early: the residual changes little from layer
/// to layer.
class ExpertPredictor {
public:
    /// All three outlive it.
    ExpertPredictor(Device& device, const ModelSpec& spec, const Parameters& parameters);

    static uint64_t device_bytes(const ModelSpec& spec);

    /// Enqueues a guess for the first token of `residual`. The result, likeliest first, is filled
    /// in once the compute queue has run.
    std::span<const int32_t> predict(int layer, Activations residual);
    /// The same, into the device's memory.
    void predict(int layer, Activations residual, int32_t* choices);

private:
    Device& device_;
    const ModelSpec& spec_;
    const Parameters& parameters_;
    Buffer scratch_;
    Buffer choices_;  ///< Mapped RAM.
};

}  // namespace spillway
