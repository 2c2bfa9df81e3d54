#pragma once

#include <span>
#include <vector>

#include "spillway/types.h"

namespace spillway {

struct Candidate {
    Token token = 0;
    float logit = 0;
};

struct Prospect {
    Token token = 0;
    float chance = 0;
};

/// Draws tokens by Gumbel-max: it adds noise to each candidate's logit and takes the largest. The
/// noise is a hash of seed, position and token, so a draw depends on no earlier one.
///
/// Penalties apply first; then top-k, top-p and min-p, on probabilities at temperature 1; lastly
/// the temperature.
class Sampler {
public:
    /// Throws Error for a setting out of range.
    explicit Sampler(const Sampling& settings);

    /// The token that follows `history`, the whole text so far. Throws Error for a NaN logit.
    Token sample(std::span<const float> logits, std::span<const Token> history);
    /// What `sample` is likely to draw, likeliest first, judging by a draft model's logits. It adds
    /// the very noise that `sample` will, so only the two models' difference is left to chance.
    std::vector<Prospect> foresee(std::span<const float> logits, std::span<const Token> history);

private:
    std::span<const float> penalize(std::span<const float> logits, std::span<const Token> history);
    void keep_likely(std::vector<Candidate>& candidates) const;
    [[nodiscard]] double noise(size_t position, Token token) const;

    Sampling settings_;
    uint64_t seed_;
    std::vector<float> penalized_;
};

/// The `count` largest logits, largest first; of equals, the lower token. Throws Error for a NaN.
std::vector<Candidate> top_candidates(std::span<const float> logits, size_t count);

}  // namespace spillway
