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

Operand some_tokens(const Operand& operand, int first_token, int most_tokens) {
    return {row_of(operand, first_token), std::min(most_tokens, operand.tokens - first_token),
            operand.width};
}

template <class Element>
void grow_to(std::vector<Element>& elements, size_t size) {
    if (elements.size() < size) elements = std::vector<Element>(size);
}

}  // namespace

CpuProducts::CpuProducts(const cpu::KernelSet& kernels, ThreadPool& pool)
    : kernels_(kernels), pool_(pool), scratch_(pool.threads()) {}

cpu::ProductInput CpuProducts::prepare(Operand in, std::span<const WeightMatrix> weights,
                                       int place) {
    const auto wanted = [&](cpu::InputForm form) {
        return std::ranges::any_of(weights, [&](const WeightMatrix& matrix) {
            return kernels_.input_form(matrix.type) == form;
        });
    };
    const bool as_bytes = wanted(cpu::InputForm::Bytes);
    const bool as_shorts = wanted(cpu::InputForm::Shorts);
    if (!as_bytes && !as_shorts) return {.values = row_of(in, 0), .tokens = in.tokens};

    const size_t spans = cpu::count_spans(in.width);
    if (as_bytes) grow_to(bytes_, spans * slab_tokens);
    if (as_shorts) grow_to(shorts_, spans * slab_tokens);
    for (Scratch& scratch : scratch_) grow_to(scratch.panel, spans * cpu::span_groups);
    cpu::ByteSpan* bytes = as_bytes ? &bytes_[spans * place] : nullptr;
    cpu::ShortSpan* shorts = as_shorts ? &shorts_[spans * place] : nullptr;
    pool_.run(in.tokens, [&](int token, int /*thread*/) {
        const std::span<const float> row(row_of(in, token), in.width);
        if (as_bytes) kernels_.quantize_to_bytes(row, bytes + token, in.tokens);
        if (as_shorts) kernels_.quantize_to_shorts(row, shorts + token, in.tokens);
    });
    return {row_of(in, 0), bytes, shorts, in.tokens};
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
        const cpu::ProductInput input = prepare(some_tokens(in, first_token, slab_tokens), weights);
        pool_.run(tasks, [&](int task, int thread) {
            float* results = out.data + first_token * out.stride;
            const WeightMatrix* matrix = weights.data();
            for (; task >= count_tasks(matrix->rows, task_rows); ++matrix) {
                task -= count_tasks(matrix->rows, task_rows);
                results += matrix->rows;
            }
            const int first_row = task * task_rows;
            kernels_.multiply(some_rows(*matrix, first_row, task_rows), input,
                              {results + first_row, out.stride, out.add, matrix->scale},
                              scratch_[thread].panel.data());
        });
    }
}

void CpuProducts::project_gated(Operand in, const WeightMatrix& gate, const WeightMatrix& up,
                                Activation activation, Operand out) {
    const int task_rows = rows_per_task(gate.rows, in);
    for (int first_token = 0; first_token < in.tokens; first_token += slab_tokens) {
        const cpu::ProductInput input =
            prepare(some_tokens(in, first_token, slab_tokens), std::array{gate, up});
        const Gated job{gate, up, activation, some_tokens(out, first_token, slab_tokens)};
        pool_.run(count_tasks(gate.rows, task_rows), [&](int task, int thread) {
            multiply_gated(job, input, task * task_rows, task_rows, scratch_[thread]);
        });
    }
}

void CpuProducts::project_heads(const HeadProducts& job) {
    const Operand in = some_tokens(job.gathered, 0, job.in.tokens);
    for (int head = 0; head < job.heads; ++head) {
        for (int token = 0; token < in.tokens; ++token)
            std::copy_n(row_of(job.in, token) + job.in_column(head), in.width, row_of(in, token));
        project(in, std::array{job.matrix(head)},
                {job.out.data + head * job.out_size + job.out_first,
                 static_cast<size_t>(job.out.width)});
    }
}

void CpuProducts::multiply_gated(const Gated& job, const cpu::ProductInput& input, int first_row,
                                 int most_rows, Scratch& scratch) const {
    const WeightMatrix gate_rows = some_rows(job.gate, first_row, most_rows);
    const size_t rows = gate_rows.rows;
    const size_t stride = padded_width(job.out.width);
    grow_to(scratch.sums, rows * input.tokens);

    float* results = row_of(job.out, 0) + first_row;
    kernels_.multiply(gate_rows, input, {results, stride, false, job.gate.scale},
                      scratch.panel.data());
    const bool is_one_matrix = job.up.data == job.gate.data;
    if (!is_one_matrix) {
        kernels_.multiply(some_rows(job.up, first_row, most_rows), input,
                          {scratch.sums.data(), rows, false, job.up.scale}, scratch.panel.data());
    }
    for (int token = 0; token < input.tokens; ++token) {
        float* gate_sums = results + token * stride;
        float* up_sums = &scratch.sums[token * rows];
        if (is_one_matrix) std::copy_n(gate_sums, rows, up_sums);
        for (size_t i = 0; job.shaping.is_set() && i < rows; ++i) {
            const int row = first_row + static_cast<int>(i);
            gate_sums[i] = job.shaping.gate(job.expert, row, gate_sums[i]);
            up_sums[i] = job.shaping.up(job.expert, row, up_sums[i]);
        }
        kernels_.apply_gate({gate_sums, rows}, up_sums, job.activation);
    }
}

/// One expert is too small to occupy many threads, so as many as fit a slab go together.
void CpuProducts::apply_experts(const ExpertWork& work, const ExpertShape& shape,
                                const uint8_t* const* table) {
    const int32_t* experts = work.routing.choices;
    int32_t* end = work.indices;
    for (int choice = 0; choice < work.results.tokens; ++choice) {
        if (table[experts[choice]] != nullptr) *end++ = choice;
    }
    const auto by_expert = [&](int a, int b) { return experts[a] < experts[b]; };
    std::sort(work.indices, end, by_expert);

    for (const int32_t* slab = work.indices; slab < end;) {
        int tokens = 0;
        runs_.clear();
        while (slab + tokens < end) {
            const int32_t* first = slab + tokens;
            const int32_t* last = std::upper_bound<const int32_t*>(first, end, *first, by_expert);
            const int count = std::min(slab_tokens, static_cast<int>(last - first));
            if (tokens + count > slab_tokens) break;
            runs_.push_back({table[experts[*first]], tokens, count});
            tokens += count;
        }
        apply_runs(work, shape, {slab, slab + tokens});
        slab += tokens;
    }
}

void CpuProducts::apply_runs(const ExpertWork& work, const ExpertShape& shape,
                             std::span<const int32_t> choices) {
    const auto runs = static_cast<int>(runs_.size());
    const auto tokens = static_cast<int>(choices.size());
    const auto prepare_runs = [&](Operand in, std::span<const WeightMatrix> weights) {
        for (Run& run : runs_)
            run.input = prepare(some_tokens(in, run.first, run.count), weights, run.first);
    };
    const auto share_out = [&](const WeightMatrix& matrix, const auto& multiply) {
        const int task_rows =
            rows_per_task(runs * matrix.rows, {nullptr, tokens / runs, matrix.columns});
        const int tasks = count_tasks(matrix.rows, task_rows);
        pool_.run(runs * tasks, [&](int task, int thread) {
            multiply(runs_[task / tasks], task % tasks * task_rows, task_rows, scratch_[thread]);
        });
    };

    const std::array gate_and_up{shape.gate.shape, shape.up.shape};
    if (work.in.tokens == 1 && tokens == runs) {
        const cpu::ProductInput input = prepare(work.in, gate_and_up);
        for (Run& run : runs_) run.input = input;
    } else {
        for (int i = 0; i < tokens; ++i) {
            std::copy_n(row_of(work.in, choices[i] / work.routing.used),
                        padded_width(work.in.width), row_of(work.gathered, i));
        }
        prepare_runs(work.gathered, gate_and_up);
    }
    share_out(shape.gate.shape, [&](const Run& run, int first_row, int most_rows,
                                    Scratch& scratch) {
        multiply_gated({shape.gate.in(run.expert), shape.up.in(run.expert), work.activation,
                        some_tokens(work.hidden, run.first, run.count), shape.shaping, run.expert},
                       run.input, first_row, most_rows, scratch);
    });

    const size_t width = work.results.width;
    prepare_runs(work.hidden, std::array{shape.down.shape});
    share_out(
        shape.down.shape, [&](const Run& run, int first_row, int most_rows, Scratch& scratch) {
            const WeightMatrix down = some_rows(shape.down.in(run.expert), first_row, most_rows);
            const size_t rows = down.rows;
            grow_to(scratch.sums, rows * run.count);
            kernels_.multiply(down, run.input, {scratch.sums.data(), rows}, scratch.panel.data());
            for (int i = 0; i < run.count; ++i) {
                std::copy_n(&scratch.sums[i * rows], rows,
                            work.results.data + choices[run.first + i] * width + first_row);
            }
        });
}

}  // namespace spillway
