#pragma once

#include <span>

#include "views.h"

namespace spillway {

/// The operations that take streamed weights.
class Matmul {
public:
    virtual ~Matmul() = default;

    /// out = in / rms(in) * weight, for each token. `weight` is [in.width].
    virtual void normalize(Activations in, const float* weight, float epsilon, Operand out) = 0;
    /// out = in * W^T, where W is up to four matrices stacked. `out` may be wider than they are
    /// tall.
    virtual void project(Operand in, std::span<const WeightMatrix> weights, Activations out) = 0;
    /// sum += in * W^T
    virtual void project_add(Operand in, const WeightMatrix& weights, Activations sum) = 0;
    /// out = activation(in * gate^T) * (in * up^T)
    virtual void project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                               Activation activation, Operand out) = 0;
    /// `normalize` and then a product. A device may fuse the two, and leave `in.out` unwritten.
    virtual void norm_project(const Normalization& in, std::span<const WeightMatrix> weights,
                              Activations out) {
        if (in.weight != nullptr) normalize(in.in, in.weight, in.epsilon, in.out);
        project(in.out, weights, out);
    }
    virtual void norm_project_gated(const Normalization& in, const WeightMatrix& gate,
                                    const WeightMatrix& up, Activation activation, Operand out) {
        if (in.weight != nullptr) normalize(in.in, in.weight, in.epsilon, in.out);
        project_gated(in.out, gate, up, activation, out);
    }
};

}  // namespace spillway
