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
    int32_t* choices = nullptr;  ///< [tokens][used]
    float* weights = nullptr;    ///< [tokens][used]
    Activations scores;          ///< [tokens][experts]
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

/// result = (activation(in * gate^T) * (in * up^T)) * down^T
struct ExpertShape {
    ExpertMatrix gate;
    ExpertMatrix up;
    ExpertMatrix down;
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

/// Room to sort the choices by expert, and to list them in runs of at least 16.
constexpr size_t expert_indices(int choices, int experts) {
    return choices + 3 * (static_cast<size_t>(choices) / 16 + experts) + 1;
}

}  // namespace spillway
