// The arguments of a mixture of experts. A choice is one of the `used` experts of one token, and
// choice k of token t has the number t * used + k.
#pragma once

#include "views.h"

namespace spillway {

inline constexpr int max_experts = 512;
inline constexpr int max_used_experts = 32;

/// The experts with the highest scores, best first, and the softmax of just their scores.
struct Routing {
    int experts = 0;
    int used = 0;
    int32_t* choices = nullptr;   ///< [tokens][used]
    float* weights = nullptr;     ///< [tokens][used]
    Activations scores;           ///< [tokens][experts]
    const float* bias = nullptr;  ///< [experts]; added to the scores before the choice.
};

/// One of an expert's matrices, wherever the expert lies.
struct ExpertMatrix {
    WeightMatrix shape;  ///< Without data.
    size_t offset = 0;

    [[nodiscard]] WeightMatrix in(const uint8_t* expert) const {
        WeightMatrix matrix = shape;
        matrix.data = expert + offset;
        return matrix;
    }
};

/// What gpt-oss does to the sums of gate and up: each gets a bias and a limit, and up gains 1.
struct GateShaping {
    float limit = 0;  ///< 0 for none of this.
    // Where the F32 biases lie within an expert.
    size_t gate_bias = 0;
    size_t up_bias = 0;

    [[nodiscard]] SPILLWAY_PORTABLE float gate(const uint8_t* expert, int row, float sum) const {
        sum += reinterpret_cast<const float*>(expert + gate_bias)[row];
        return sum > limit ? limit : sum;
    }
    [[nodiscard]] SPILLWAY_PORTABLE float up(const uint8_t* expert, int row, float sum) const {
        sum += reinterpret_cast<const float*>(expert + up_bias)[row];
        return 1 + (sum > limit ? limit : sum < -limit ? -limit : sum);
    }
};

/// result = (activation(in * gate^T) * (in * up^T)) * down^T
struct ExpertShape {
    ExpertMatrix gate;
    ExpertMatrix up;
    ExpertMatrix down;
    GateShaping shaping;
};

/// One layer's choices, and room to compute them. The last three have a row for each choice.
struct ExpertWork {
    Operand in;
    Routing routing;
    Activation activation;
    int32_t* indices = nullptr;  ///< Scratch, of `expert_indices` elements.
    Operand gathered;            ///< Scratch, as wide as `in`.
    Operand hidden;              ///< Scratch.
    Activations results;
};

/// What the experts add to the residual.
struct Mixture {
    Activations results;
    Routing routing;
    const float* biases = nullptr;  ///< [experts][width]; added to the results.
    Activations shared;             ///< If set, the result of an expert that every token takes.
    const float* shared_scores = nullptr;  ///< [tokens]; their sigmoids are its weights.

    /// In a fixed order, so that it does not matter where or when each result was computed.
    [[nodiscard]] SPILLWAY_PORTABLE float at(int token, int column) const {
        const size_t width = results.width;
        float sum = 0;
        if (shared.data != nullptr)
            sum = sigmoid(shared_scores[token]) * shared.data[token * width + column];
        for (int k = 0; k < routing.used; ++k) {
            const size_t choice = static_cast<size_t>(token) * routing.used + k;
            float result = results.data[choice * width + column];
            if (biases != nullptr) result += biases[routing.choices[choice] * width + column];
            sum += routing.weights[choice] * result;
        }
        return sum;
    }
};

/// Room to sort the choices by expert, and to list them in runs of at least 16.
constexpr size_t expert_indices(int choices, int experts) {
    return choices + 3 * (static_cast<size_t>(choices) / 16 + experts) + 1;
}

}  // namespace spillway
