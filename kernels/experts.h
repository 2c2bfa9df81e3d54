// The arguments of a mixture of experts. A choice is one of the `used` experts of one token, and
// choice k of token t has the number t * used + k.
#pragma once

#include <array>

#include "views.h"

namespace spillway {

inline constexpr int max_experts = 512;
inline constexpr int max_used_experts = 32;
inline constexpr int max_expert_groups = 32;

/// How a router's scores become weights.
struct RoutingRule {
    bool uses_sigmoid = false;  ///< An expert's affinity is that of its score, not the softmax.
    bool normalized = true;     ///< The chosen affinities are divided by their sum.
    float scale = 1;
    /// Neighbouring experts form equal groups, and only those in the best groups can be chosen.
    int groups = 1;
    int used_groups = 1;
};

/// What the softmax needs to know of all of a token's scores.
struct SoftmaxTerms {
    float peak = 0;
    float total = 0;  ///< Of e^(score - peak).
};

/// The experts of the highest rank, best first, and their weights.
struct Routing {
    int experts = 0;
    int used = 0;
    int32_t* choices = nullptr;        ///< [tokens][used]
    float* weights = nullptr;          ///< [tokens][used]
    Activations scores;                ///< [tokens][experts, or more]
    const float* bias = nullptr;       ///< [experts]; added to the scores.
    const float* rank_bias = nullptr;  ///< [experts]; sways the choice, but not the weights.
    RoutingRule rule;
    /// [width]. If set, its score follows the others, and the sigmoid weighs the shared expert.
    const float* shared_router = nullptr;

    /// With the shared expert's row, which may be empty.
    [[nodiscard]] std::array<WeightMatrix, 2> stacked(const WeightMatrix& router) const {
        WeightMatrix shared = router;
        shared.data = reinterpret_cast<const uint8_t*>(shared_router);
        shared.rows = shared_router != nullptr ? 1 : 0;
        return {router, shared};
    }
    [[nodiscard]] SPILLWAY_PORTABLE float* scores_of(int token) const {
        return scores.data + static_cast<size_t>(token) * scores.width;
    }
    [[nodiscard]] SPILLWAY_PORTABLE float score(int token, int expert) const {
        return scores_of(token)[expert] + (bias != nullptr ? bias[expert] : 0);
    }
    [[nodiscard]] SPILLWAY_PORTABLE float affinity(float score, SoftmaxTerms softmax) const {
        return rule.uses_sigmoid ? sigmoid(score) : expf(score - softmax.peak) / softmax.total;
    }
    [[nodiscard]] SPILLWAY_PORTABLE float rank(int expert, float score,
                                               SoftmaxTerms softmax) const {
        if (rank_bias == nullptr && rule.groups == 1) return score;
        return affinity(score, softmax) + (rank_bias != nullptr ? rank_bias[expert] : 0);
    }
    [[nodiscard]] SPILLWAY_PORTABLE int group_size() const { return experts / rule.groups; }
    /// The sum of its two highest ranks.
    [[nodiscard]] SPILLWAY_PORTABLE float group_rank(const float* ranks, int group) const {
        float best = -INFINITY;
        float second = -INFINITY;
        for (int i = group * group_size(); i < (group + 1) * group_size(); ++i) {
            second = fmaxf(second, fminf(best, ranks[i]));
            best = fmaxf(best, ranks[i]);
        }
        return best + second;
    }
    /// Of equal groups, the first are used.
    [[nodiscard]] SPILLWAY_PORTABLE bool uses_group(const float* group_ranks, int group) const {
        int better = 0;
        for (int other = 0; other < rule.groups; ++other) {
            const float lead = group_ranks[other] - group_ranks[group];
            if (lead > 0 || (lead == 0 && other < group)) ++better;
        }
        return better < rule.used_groups;
    }
    /// `chosen_total` is the sum of the chosen affinities.
    [[nodiscard]] SPILLWAY_PORTABLE float weight(float affinity, float chosen_total) const {
        return rule.scale * (rule.normalized ? affinity / fmaxf(chosen_total, 0x1p-14F) : affinity);
    }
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

/// What is done to the sums of an expert's gate and up matrices. The offsets are those of F32
/// numbers within the expert, or 0 for none.
struct GateShaping {
    /// If not 0, as in gpt-oss: each sum gets a bias and this limit, and up gains 1.
    float limit = 0;
    size_t gate_bias = 0;
    size_t up_bias = 0;
    // Each multiplies a whole matrix.
    size_t gate_scale = 0;
    size_t up_scale = 0;

    [[nodiscard]] SPILLWAY_PORTABLE bool is_set() const {
        return limit > 0 || gate_scale != 0 || up_scale != 0;
    }
    [[nodiscard]] SPILLWAY_PORTABLE float gate(const uint8_t* expert, int row, float sum) const {
        if (gate_scale != 0) sum *= *reinterpret_cast<const float*>(expert + gate_scale);
        if (limit == 0) return sum;
        sum += reinterpret_cast<const float*>(expert + gate_bias)[row];
        return sum > limit ? limit : sum;
    }
    [[nodiscard]] SPILLWAY_PORTABLE float up(const uint8_t* expert, int row, float sum) const {
        if (up_scale != 0) sum *= *reinterpret_cast<const float*>(expert + up_scale);
        if (limit == 0) return sum;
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
    const float* scales = nullptr;  ///< [experts]; they multiply the results, before the biases.

    /// In a fixed order, so that it does not matter where or when each result was computed.
    [[nodiscard]] SPILLWAY_PORTABLE float at(int token, int column) const {
        const size_t width = results.width;
        float sum = 0;
        if (shared.data != nullptr) sum = shared.data[token * width + column];
        if (routing.shared_router != nullptr)
            sum *= sigmoid(routing.scores_of(token)[routing.experts]);
        const size_t first = static_cast<size_t>(token) * routing.used;
        const float* result = results.data + first * width + column;
        if (scales == nullptr && biases == nullptr) {  // With all its reads in flight at once.
            SPILLWAY_UNROLLED_BY_8
            for (int k = 0; k < routing.used; ++k)
                sum += routing.weights[first + k] * result[k * width];
            return sum;
        }
        for (int k = 0; k < routing.used; ++k) {
            const int expert = routing.choices[first + k];
            float term = result[k * width];
            if (scales != nullptr) term *= scales[expert];
            if (biases != nullptr) term += biases[expert * width + column];
            sum += routing.weights[first + k] * term;
        }
        return sum;
    }
};

/// Room to sort the choices by expert, and to list them in runs of at least 16.
constexpr size_t expert_indices(int choices, int experts) {
    return choices + 3 * (static_cast<size_t>(choices) / 16 + experts) + 1;
}

}  // namespace spillway
