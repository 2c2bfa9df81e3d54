#include "device/cpu/products.h"

#include <algorithm>
#include <array>

#include "device/buffer.h"

namespace spillway {
namespace {

/// Enough to pay for unpacking the weights, and few enough for their activations to stay cached.
constexpr int slab_tokens = 128;

int count_tasks(int rows, int task_rows) {
    return (rows + task_rows - 1) / task_rows;
}

WeightMatrix some_rows(WeightMatrix weights, int first_row, int most_rows) {
    weights.data += first_row * weights.row_bytes;
    weights.rows = std::min(most_rows, weights.rows - first_row);
    return weights;
}

template <class Element>
void grow_to(std::vector<Element>& elements, size_t size) {
    if (elements.size() < size) elements = std::vector<Element>(size);
}

}  // namespace

CpuProducts::CpuProducts(const cpu::KernelSet& kernels, ThreadPool& pool)
    : kernels_(kernels), pool_(pool), scratch_(pool.threads()) {}

cpu::ProductInput CpuProducts::prepare(Operand in, int first_token,
                                       std::span<const WeightMatrix> weights) {
    const size_t stride = padded_width(in.width);
    const float* values = static_cast<const float*>(in.data) + first_token * stride;
    const int tokens = std::min(slab_tokens, in.tokens - first_token);
    const auto wanted = [&](cpu::InputForm form) {
        return std::ranges::any_of(weights, [&](const WeightMatrix& matrix) {
            return kernels_.input_form(matrix.type) == form;
        });
    };
    const bool as_bytes = wanted(cpu::InputForm::Bytes);
    const bool as_shorts = wanted(cpu::InputForm::Shorts);
    if (!as_bytes && !as_shorts) return {.values = values, .tokens = tokens};

    const size_t spans = cpu::count_spans(in.width);
    if (as_bytes) grow_to(bytes_, spans * tokens);
    if (as_shorts) grow_to(shorts_, spans * tokens);
    for (Scratch& scratch : scratch_) grow_to(scratch.panel, spans * cpu::span_groups);
    pool_.run(tokens, [&](int token, int /*thread*/) {
        const std::span row(values + token * stride, static_cast<size_t>(in.width));
        if (as_bytes) kernels_.quantize_to_bytes(row, &bytes_[token], tokens);
        if (as_shorts) kernels_.quantize_to_shorts(row, &shorts_[token], tokens);
    });
    return {values, bytes_.data(), shorts_.data(), tokens};
}

/// Several tasks for each thread, so that all end together, but none too small to be worth sharing.
int CpuProducts::rows_per_task(int rows, const Operand& in) const {
    constexpr int tasks_per_thread = 16;
    constexpr int fewest_products = 1 << 16;
    constexpr int most_rows = 256;
    const int row_products = std::max(1, in.width * std::min(slab_tokens, in.tokens));
    const int wanted =
        std::max(rows / (tasks_per_thread * pool_.threads()), fewest_products / row_products);
    return static_cast<int>(round_up(std::clamp(wanted, 1, most_rows), cpu::panel_rows));
}

void CpuProducts::project(Operand in, std::span<const WeightMatrix> weights,
                          cpu::ProductOutput out) {
    int rows = 0;
    for (const WeightMatrix& matrix : weights) rows += matrix.rows;
    const int task_rows = rows_per_task(rows, in);
    int tasks = 0;
    for (const WeightMatrix& matrix : weights) tasks += count_tasks(matrix.rows, task_rows);

    for (int first_token = 0; first_token < in.tokens; first_token += slab_tokens) {
        const cpu::ProductInput input = prepare(in, first_token, weights);
        pool_.run(tasks, [&](int task, int thread) {
            float* results = out.data + first_token * out.stride;
            const WeightMatrix* matrix = weights.data();
            for (; task >= count_tasks(matrix->rows, task_rows); ++matrix) {
                task -= count_tasks(matrix->rows, task_rows);
                results += matrix->rows;
            }
            const int first_row = task * task_rows;
            kernels_.multiply(some_rows(*matrix, first_row, task_rows), input,
                              {results + first_row, out.stride, out.add},
                              scratch_[thread].panel.data());
        });
    }
}

void CpuProducts::project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                                Activation activation, Operand out, const GateShaping& shaping,
                                const uint8_t* expert) {
    const size_t stride = padded_width(out.width);
    const int task_rows = rows_per_task(gate.rows, in);
    for (int first_token = 0; first_token < in.tokens; first_token += slab_tokens) {
        const cpu::ProductInput input = prepare(in, first_token, std::array{gate, up});
        pool_.run(count_tasks(gate.rows, task_rows), [&](int task, int thread) {
            const int first_row = task * task_rows;
            const WeightMatrix gate_rows = some_rows(gate, first_row, task_rows);
            const size_t rows = gate_rows.rows;
            Scratch& scratch = scratch_[thread];
            grow_to(scratch.up, rows * input.tokens);

            float* results = static_cast<float*>(out.data) + first_token * stride + first_row;
            kernels_.multiply(gate_rows, input, {results, stride}, scratch.panel.data());
            kernels_.multiply(some_rows(up, first_row, task_rows), input, {scratch.up.data(), rows},
                              scratch.panel.data());
            for (int token = 0; token < input.tokens; ++token) {
                for (size_t i = 0; shaping.limit > 0 && i < rows; ++i) {
                    const int row = first_row + static_cast<int>(i);
                    float& gate_sum = results[token * stride + i];
                    float& up_sum = scratch.up[token * rows + i];
                    gate_sum = shaping.gate(expert, row, gate_sum);
                    up_sum = shaping.up(expert, row, up_sum);
                }
                kernels_.apply_gate({results + token * stride, rows}, &scratch.up[token * rows],
                                    activation);
            }
        });
    }
}

void CpuProducts::apply_experts(const ExpertWork& work, const ExpertShape& shape,
                                const uint8_t* const* table) {
    const int32_t* experts = work.routing.choices;
    int32_t* end = work.indices;
    for (int choice = 0; choice < work.results.tokens; ++choice) {
        if (table[experts[choice]] != nullptr) *end++ = choice;
    }
    std::sort(work.indices, end, [&](int a, int b) { return experts[a] < experts[b]; });

    const size_t stride = padded_width(work.in.width);
    const size_t width = work.results.width;
    for (const int32_t* run = work.indices; run < end;) {
        int count = 0;
        for (; run + count < end && count < slab_tokens && experts[run[count]] == experts[*run];
             ++count) {
            std::copy_n(
                static_cast<const float*>(work.in.data) + run[count] / work.routing.used * stride,
                stride, static_cast<float*>(work.gathered.data) + count * stride);
        }
        const uint8_t* expert = table[experts[*run]];
        const Operand hidden{work.hidden.data, count, work.hidden.width};
        project_gated({work.gathered.data, count, work.in.width}, shape.gate.in(expert),
                      shape.up.in(expert), work.activation, hidden, shape.shaping, expert);
        grow_to(expert_results_, count * width);
        project(hidden, std::array{shape.down.in(expert)}, {expert_results_.data(), width});
        for (int i = 0; i < count; ++i)
            std::copy_n(&expert_results_[i * width], width, work.results.data + *run++ * width);
    }
}

}  // namespace spillway
