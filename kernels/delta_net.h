// Gated DeltaNet, in the terms that the CPU and CUDA kernels share. In place of a KV cache, each
// head keeps one matrix S. After a short convolution over the tokens, each token does, with q and k
// scaled to length 1:
//
//     S = decay * S;   S += strength * (v - S k) k^T;   out = rms_norm(S q / sqrt(size)) * silu(z)
#pragma once

#include <cmath>

#include "views.h"

namespace spillway {

inline constexpr int convolution_taps = 4;
/// A head's size is a multiple of the first, and at most the second.
inline constexpr int delta_size_step = 8;
inline constexpr int max_delta_size = 128;

/// A token's row of projections is [key_heads | key_heads | heads | heads][size]: q, k, v and z.
/// The gates follow as [2][heads]: strengths before their sigmoid, steps before softplus.
struct DeltaShape {
    int heads = 0;
    int key_heads = 0;
    int size = 0;
    /// Neighbouring heads share a key head. Otherwise head h uses key head h % key_heads.
    bool grouped = false;
    // With `grouped`: the row is one like the above for each key head and its heads, in turn.
    bool projections_by_group = false;
    bool gates_by_group = false;

    [[nodiscard]] SPILLWAY_PORTABLE int group() const { return heads / key_heads; }
    [[nodiscard]] SPILLWAY_PORTABLE int key_head(int head) const {
        return grouped ? head / group() : head % key_heads;
    }
    /// What is convolved: all but z.
    [[nodiscard]] SPILLWAY_PORTABLE int channels() const { return (2 * key_heads + heads) * size; }
    /// Where a channel lies in a row of projections.
    [[nodiscard]] SPILLWAY_PORTABLE int column_of(int channel) const {
        if (!projections_by_group) return channel;
        const int index = channel / size;
        const int value = index - 2 * key_heads;
        const int owner = value < 0 ? index % key_heads : value / group();
        const int within = value < 0 ? index / key_heads : 2 + value % group();
        return (owner * (2 + 2 * group()) + within) * size + channel % size;
    }

    [[nodiscard]] SPILLWAY_PORTABLE int query_at(int head) const {
        return column_of(key_head(head) * size);
    }
    [[nodiscard]] SPILLWAY_PORTABLE int key_at(int head) const {
        return column_of((key_heads + key_head(head)) * size);
    }
    [[nodiscard]] SPILLWAY_PORTABLE int value_at(int head) const {
        return column_of((2 * key_heads + head) * size);
    }
    [[nodiscard]] SPILLWAY_PORTABLE int z_at(int head) const {
        return value_at(head) + (projections_by_group ? group() : heads) * size;
    }
    [[nodiscard]] SPILLWAY_PORTABLE int strength_at(int head) const {
        return channels() + heads * size + head + (gates_by_group ? head / group() * group() : 0);
    }
    [[nodiscard]] SPILLWAY_PORTABLE int step_at(int head) const {
        return strength_at(head) + (gates_by_group ? group() : heads);
    }

    /// The state is each head's S, and then each channel's last inputs.
    [[nodiscard]] SPILLWAY_PORTABLE int matrix_floats() const { return heads * size * size; }
    [[nodiscard]] SPILLWAY_PORTABLE int history_at(int channel) const {
        return matrix_floats() + channel * (convolution_taps - 1);
    }
    [[nodiscard]] SPILLWAY_PORTABLE int state_floats() const { return history_at(channels()); }
};

struct DeltaNetSettings {
    DeltaShape shape;
    const float* convolution = nullptr;  ///< [channels][convolution_taps], the oldest first.
    const float* step_bias = nullptr;    ///< [heads]
    const float* decay_rate = nullptr;   ///< [heads], negative.
    const float* norm_weight = nullptr;  ///< [size]
    float epsilon = 0;
    bool sigmoid_gate = false;  ///< The output is multiplied by sigmoid(z), not silu(z).
    float* log = nullptr;       ///< If set, the batch may be a tree; see delta_log.h.
};

/// One channel's convolution, followed by SiLU.
class Convolution {
public:
    /// `fresh` is for the start of a text, before which all is zero.
    SPILLWAY_PORTABLE Convolution(const DeltaNetSettings& net, float* state, int channel,
                                  bool fresh)
        : saved_(state + net.shape.history_at(channel)) {
        for (int i = 0; i <= last; ++i) taps_[i] = net.convolution[channel * convolution_taps + i];
        for (int i = 0; i < last; ++i) inputs_[i] = fresh ? 0 : saved_[i];
    }

    SPILLWAY_PORTABLE float next(float input) {
        float sum = taps_[last] * input;
        for (int i = 0; i < last; ++i) sum += taps_[i] * inputs_[i];
        remember(input);
        return sum * sigmoid(sum);
    }

    SPILLWAY_PORTABLE void remember(float input) {
        for (int i = 1; i < last; ++i) inputs_[i - 1] = inputs_[i];
        inputs_[last - 1] = input;
    }

    SPILLWAY_PORTABLE void save() const {
        for (int i = 0; i < last; ++i) saved_[i] = inputs_[i];
    }

private:
    static constexpr int last = convolution_taps - 1;

    float* saved_;
    float taps_[convolution_taps] = {};
    float inputs_[last] = {};
};

/// An element of S after a token.
SPILLWAY_PORTABLE float updated(float element, float decay, float correction, float key) {
    return decay * element + correction * key;
}

/// Dot products of q and k as they are before scaling.
struct DeltaDots {
    float query_query = 0;
    float key_key = 0;
    float query_key = 0;
};

/// A head's own parameters.
struct DeltaRates {
    SPILLWAY_PORTABLE DeltaRates(const DeltaNetSettings& net, int head)
        : step_bias(net.step_bias[head]), decay_rate(net.decay_rate[head]) {}

    float step_bias;
    float decay_rate;
};

/// One token's, for one head.
struct DeltaGates {
    SPILLWAY_PORTABLE DeltaGates(const DeltaRates& rates, float raw_strength, float raw_step)
        : strength(sigmoid(raw_strength)),
          decay(expf(rates.decay_rate * softplus(raw_step + rates.step_bias))) {}

    float strength;
    float decay;
};

/// What one token does to one head. A row of S becomes decay * row + correction * k.
class DeltaStep {
public:
    SPILLWAY_PORTABLE DeltaStep(const DeltaNetSettings& net, const DeltaGates& gates,
                                const DeltaDots& dots)
        : strength_(gates.strength),
          key_scale_(1 / sqrtf(dots.key_key + net.epsilon)),
          query_scale_(
              1 / sqrtf((dots.query_query + net.epsilon) * static_cast<float>(net.shape.size))),
          query_key_(dots.query_key),
          decay_(gates.decay) {}

    [[nodiscard]] SPILLWAY_PORTABLE float decay() const { return decay_; }
    /// These two take dot products with the row as it was.
    [[nodiscard]] SPILLWAY_PORTABLE float correction(float value, float row_key) const {
        return strength_ * (value - decay_ * row_key * key_scale_) * key_scale_;
    }
    [[nodiscard]] SPILLWAY_PORTABLE float output(float correction, float row_query) const {
        return (decay_ * row_query + correction * query_key_) * query_scale_;
    }

private:
    float strength_;
    float key_scale_;
    float query_scale_;
    float query_key_;
    float decay_;
};

/// A head's result is its outputs times this, the norm's weight and the gate.
SPILLWAY_PORTABLE float delta_output_scale(const DeltaNetSettings& net, float squares) {
    return 1 / sqrtf(squares / static_cast<float>(net.shape.size) + net.epsilon);
}

SPILLWAY_PORTABLE float delta_output_gate(const DeltaNetSettings& net, float z, float sigmoid_z) {
    return (net.sigmoid_gate ? 1 : z) * sigmoid_z;
}

}  // namespace spillway
