// The second half of a layer that has experts.
#include "model/layer_pass.h"

namespace spillway {

void choose_experts(Device& device, const ModelSpec& spec, const Parameters& vectors, int layer,
                    Activations residual, Operand normed, Routing routing) {
    const MixtureSpec& mixture = spec.layers[layer].mixture.value();
    const VectorId norm =
        mixture.norms ? mixture.norms->router : spec.layers[layer].feed_forward.norm;
    routing.bias = vectors[mixture.router_bias];
    routing.rank_bias = vectors[mixture.rank_bias];
    routing.rule = spec.routing;
    device.route(step_input(device, {residual, vectors[norm], spec.norm_epsilon, normed}),
                 vectors.matrix(mixture.router, spec.experts, spec.width), routing);
}

void LayerPass::mix_experts(const MixtureSpec& experts) {
    x_.experts.routing.shared_router = vectors_[experts.shared_router];
    choose_experts(device_, spec_, vectors_, index_, x_.input, x_.normed, x_.experts.routing);
    if (pass_.taps != nullptr)
        pass_.taps->after_router(index_, x_.input.tokens, x_.experts.routing);
    if (experts.norms) return mix_experts_apart(experts, *experts.norms);
    if (!experts.latent.empty()) return mix_latent_experts(experts);

    Mixture mixture = mixture_of(experts);
    if (layer_.has_dense_step()) {
        run_dense_step({.out = x_.normed});
        mixture.shared = x_.branch;
    }
    pass_.weights.run_experts(index_, x_.input, x_.experts);
    device_.mix_experts(mixture, x_.sum);
}

void LayerPass::mix_experts_apart(const MixtureSpec& experts, const SeparateNorms& norms) {
    const FeedForwardSpec& ffn = layer_.feed_forward;
    const float epsilon = spec_.norm_epsilon;
    const Activations both = x_.parts.expert_sum;
    device_.run_step(steps::Clear{both});
    run_dense_step(normed(ffn.norm));
    device_.add_normalized({x_.branch, vectors_[norms.dense_result], epsilon, both});

    device_.normalize(x_.input, vectors_[norms.input], epsilon, x_.normed);
    pass_.weights.run_experts(index_, x_.input, x_.experts);
    device_.run_step(steps::Clear{x_.branch});
    device_.mix_experts(mixture_of(experts), x_.branch);
    device_.add_normalized({x_.branch, vectors_[norms.result], epsilon, both});

    device_.add_normalized({both, vectors_[ffn.post_norm], epsilon, x_.sum,
                            vectors_[layer_.input ? VectorId() : layer_.scale]});
}

void LayerPass::mix_latent_experts(const MixtureSpec& experts) {
    if (layer_.has_dense_step()) feed_forward(layer_.feed_forward, {.out = x_.normed});

    const Matrices weights = fetch(ExpertLatent);
    const Activations latent = x_.parts.expert_sum;
    ExpertWork work = x_.experts;
    work.in = x_.parts.expert_latent;
    matmul_.project(x_.normed, weights.first(1), latent);
    device_.convert(latent, work.in);
    pass_.weights.run_experts(index_, x_.input, work);
    device_.run_step(steps::Clear{latent});
    device_.mix_experts(mixture_of(experts), latent);
    device_.convert(latent, work.in);
    matmul_.project_add(work.in, weights.back(), x_.sum);
}

void LayerPass::run_dense_step(const Normalization& in) {
    const Matrices gate_up = fetch(GateUp);
    matmul_.norm_project_gated(in, gate_up.front(), gate_up.back(), spec_.activation, x_.hidden);
    matmul_.project(x_.hidden, fetch(Down), x_.branch);
}

Mixture LayerPass::mixture_of(const MixtureSpec& experts) const {
    return {.results = x_.experts.results,
            .routing = x_.experts.routing,
            .biases = vectors_[experts.down_biases],
            .scales = vectors_[experts.down_scales]};
}

}  // namespace spillway
