#pragma once

#include <filesystem>

#include "model/model_spec.h"
#include "model/pass.h"

namespace spillway {

/// Puts the choices that a trained mixture's routers made in place of a model's own, so that random
/// weights use the cache of experts as real ones do. docs/cli.md has the file's format.
class RouteReplay final : public Taps {
public:
    /// Throws if the file cannot be read, or does not suit the model.
    RouteReplay(const std::filesystem::path& file, const ModelSpec& spec, Device& device);

    [[nodiscard]] int prompt_tokens() const { return prompt_tokens_; }
    [[nodiscard]] int reply_tokens() const { return tokens_ - prompt_tokens_; }
    /// The most that a token has, before they are repeated.
    [[nodiscard]] int used_experts() const { return used_experts_; }
    /// The next pass starts at this token, counted from the prompt's first.
    void seek(int token) { first_ = token; }

    void after_router(int layer, int tokens, const Routing& routing) override;

private:
    Device& device_;
    Buffer choices_;  ///< Mapped RAM: [layers][tokens][used experts].
    int prompt_tokens_ = 0;
    int tokens_ = 0;
    int used_experts_ = 0;
    int first_ = 0;
};

}  // namespace spillway
