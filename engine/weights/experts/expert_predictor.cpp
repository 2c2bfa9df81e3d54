#include "weights/experts/expert_predictor.h"

namespace spillway {

ExpertPredictor::ExpertPredictor(Device& device, const ModelSpec& spec,
                                 const Parameters& parameters)
    : device_(device),
      spec_(spec),
      parameters_(parameters),
      scratch_(device.allocate(device_bytes(spec))),
      choices_(device.allocate_mapped(sizeof(int32_t) * spec.used_experts)) {}

/// For the scores, the weights of the choices, and the normalised token.
uint64_t ExpertPredictor::device_bytes(const ModelSpec& spec) {
    return sizeof(float) * (max_experts + max_used_experts + padded_width(spec.width));
}

std::span<const int32_t> ExpertPredictor::predict(int layer, Activations residual) {
    predict(layer, residual, choices_.as<int32_t>());
    return {choices_.as<int32_t>(), static_cast<size_t>(spec_.used_experts)};
}

void ExpertPredictor::predict(int layer, Activations residual, int32_t* choices) {
    auto* scores = scratch_.as<float>();
    float* weights = scores + max_experts;
    const Routing routing{
        spec_.experts, spec_.used_experts, choices, weights, {scores, 1, spec_.experts}};
    choose_experts(device_, spec_, parameters_, layer, {residual.data, 1, spec_.width},
                   {weights + max_used_experts, 1, spec_.width}, routing);
}

}  // namespace spillway
