#include "cpu/routing.h"

#include <algorithm>
#include <bitset>
#include <cmath>

namespace spillway::cpu {

void choose_experts(const Routing& routing, int token) {
    float* scores = routing.scores.data + static_cast<size_t>(token) * routing.experts;
    int32_t* choices = routing.choices + static_cast<size_t>(token) * routing.used;
    float* weights = routing.weights + static_cast<size_t>(token) * routing.used;
    for (int expert = 0; routing.bias != nullptr && expert < routing.experts; ++expert)
        scores[expert] += routing.bias[expert];
    std::bitset<max_experts> taken;
    float total = 0;
    for (int k = 0; k < routing.used; ++k) {
        int best = -1;  // Some expert is chosen even if all scores are NaN.
        for (int expert = 0; expert < routing.experts; ++expert) {
            if (!taken[expert] && (best < 0 || scores[expert] > scores[best])) best = expert;
        }
        taken[best] = true;
        choices[k] = best;
        total += weights[k] = std::exp(scores[best] - scores[choices[0]]);
    }
    for (int k = 0; k < routing.used; ++k) weights[k] /= total;
}

}  // namespace spillway::cpu
