#include "device/cpu_assist.h"

#include <algorithm>

#include "device/cpu_device.h"
#include "device/host_cores.h"
#include "half_operand.h"

namespace spillway {
namespace {

size_t padded_elements(int tokens, int width) {
    return static_cast<size_t>(tokens) * padded_width(width);
}

size_t bytes_of(Activations activations) {
    return sizeof(float) * activations.tokens * activations.width;
}

/// Its padding is zero.
Operand host_operand(std::vector<float>& elements, int tokens, int width) {
    elements.resize(std::max(elements.size(), padded_elements(tokens, width)));
    for (int token = 0; token < tokens; ++token)
        std::fill_n(elements.data() + padded_elements(token, width) + width,
                    padded_width(width) - width, 0);
    return {elements.data(), tokens, width};
}

/// Longer than the other device's part of a layer, through which the threads must stay awake.
constexpr std::chrono::milliseconds layer_time{1};

int assisting_threads(int asked, int cores) {
    return asked > 0 ? asked : cores - (cores > 4 ? 1 : 0);
}

}  // namespace

CpuAssist::CpuAssist(Device& device, int threads) : device_(device) {
    const int cores = thread_count();
    threads = assisting_threads(threads, cores);
    cpu_ = make_cpu_device({.threads = threads, .spin_time = layer_time});
    spares_a_core_ = threads < cores;
}

void CpuAssist::normalize(Activations in, const float* weight, float epsilon, Operand out) {
    device_.normalize(in, weight, epsilon, out);
}

void CpuAssist::project(Operand in, std::span<const WeightMatrix> weights, Activations out) {
    if (!weights.front().on_host) return device_.project(in, weights, out);
    const Operand input = download(in);
    const Activations result = outbox(out.tokens, out.width);
    cpu_->project(input, weights, result);
    send(result, out);
}

void CpuAssist::project_add(Operand in, const WeightMatrix& weights, Activations sum) {
    if (!weights.on_host) return device_.project_add(in, weights, sum);
    const Activations result = outbox(sum.tokens, sum.width);
    send(sum, result);
    cpu_->project_add(download(in), weights, result);
    send(result, sum);
}

void CpuAssist::project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                              Activation activation, Operand out) {
    if (!gate.on_host) return device_.project_gated(in, gate, up, activation, out);
    cpu_->project_gated(download(in), gate, up, activation,
                        host_operand(hidden_, out.tokens, out.width));
    const Activations result = outbox(out.tokens, out.width);
    for (int token = 0; token < out.tokens; ++token) {
        std::copy_n(&hidden_[padded_elements(token, out.width)], out.width,
                    result.data + static_cast<size_t>(token) * out.width);
    }
    device_.convert(result, out);
}

void CpuAssist::norm_project(const Normalization& in, std::span<const WeightMatrix> weights,
                             Activations out) {
    if (!weights.front().on_host) return device_.norm_project(in, weights, out);
    Matmul::norm_project(in, weights, out);
}

void CpuAssist::norm_project_gated(const Normalization& in, const WeightMatrix& gate,
                                   const WeightMatrix& up, Activation activation, Operand out) {
    if (!gate.on_host) return device_.norm_project_gated(in, gate, up, activation, out);
    Matmul::norm_project_gated(in, gate, up, activation, out);
}

void CpuAssist::apply_experts(const ExpertWork& work, const ExpertShape& shape,
                              std::span<int32_t> choices, const uint8_t* const* table) {
    const int count = work.results.tokens;
    ExpertWork own = work;
    own.in.data = inbox_.data();
    own.routing.choices = choices.data();
    own.results = outbox(count, work.results.width);
    compute_experts(own, shape, table);

    const size_t width = work.results.width;
    for (int choice = 0; choice < count; ++choice) {
        if (table[choices[choice]] == nullptr) continue;
        device_.copy_mapped(work.results.data + choice * width, own.results.data + choice * width,
                            width * sizeof(float));
    }
}

void CpuAssist::compute_experts(ExpertWork work, const ExpertShape& shape,
                                const uint8_t* const* table) {
    const int count = work.results.tokens;
    work.in = received(work.in);
    indices_.resize(expert_indices(count, work.routing.experts));
    work.indices = indices_.data();
    work.gathered = host_operand(gathered_, count, work.in.width);
    work.hidden = host_operand(hidden_, count, work.hidden.width);
    cpu_->apply_experts(work, shape, table);
}

void CpuAssist::request(Operand in) {
    const size_t bytes =
        padded_elements(in.tokens, in.width) * device_.traits().operand_element_bytes;
    reserve(inbox_, bytes);
    device_.copy_mapped(inbox_.data(), in.data, bytes);
}

Operand CpuAssist::received(Operand in) {
    if (device_.traits().operand_element_bytes == sizeof(float)) return in;
    input_.resize(padded_elements(in.tokens, in.width));
    unpack_octets(in.data, input_.size(), input_.data());
    return {input_.data(), in.tokens, in.width};
}

Operand CpuAssist::download(Operand in) {
    request(in);
    device_.compute().finish();
    return received({inbox_.data(), in.tokens, in.width});
}

Activations CpuAssist::outbox(int tokens, int width) {
    reserve(outbox_, bytes_of({nullptr, tokens, width}));
    return {outbox_.as<float>(), tokens, width};
}

void CpuAssist::send(Activations from, Activations to) {
    device_.copy_mapped(to.data, from.data, bytes_of(from));
}

void CpuAssist::reserve(Buffer& box, size_t bytes) {
    if (box.bytes() >= bytes) return;
    device_.compute().finish();
    box = device_.allocate_mapped(std::max(bytes, size_t{1} << 20));
}

}  // namespace spillway
