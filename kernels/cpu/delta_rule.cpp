#include "cpu/delta_rule.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "delta_log.h"

namespace spillway::cpu {
namespace {

// Both take whole steps at a time, which lets the compiler use vectors.
using Step = std::array<float, delta_size_step>;

float dot_heads(const float* left, const float* right, int size) {
    Step sums{};
    for (int at = 0; at < size; at += delta_size_step) {
#pragma GCC unroll 8
        for (int i = 0; i < delta_size_step; ++i) sums[i] += left[at + i] * right[at + i];
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

void correct_row(float* row, float decay, float correction, const float* key, int size) {
    for (int at = 0; at < size; at += delta_size_step) {
        Step corrected{};
#pragma GCC unroll 8
        for (int i = 0; i < delta_size_step; ++i)
            corrected[i] = updated(row[at + i], decay, correction, key[at + i]);
        std::ranges::copy(corrected, row + at);
    }
}

/// A head's matrix after a node's parent. A null `saved` stands for zeros.
void rebuild_parent(std::vector<float>& matrix, const float* saved, const DeltaLog& log, int head,
                    const Ancestry& ancestry) {
    const int size = log.shape.size;
    std::ranges::fill(matrix, 0.0F);
    if (saved != nullptr) std::copy_n(saved, matrix.size(), matrix.begin());
    ancestry.for_each([&](int entry) {
        for (int i = 0; i < size; ++i) {
            correct_row(matrix.data() + i * size, log.decays(entry)[head],
                        log.corrections(entry)[head * size + i],
                        log.keys(entry) + log.shape.key_head(head) * size, size);
        }
    });
}

/// Convolves one channel of a tree's tokens in place, and logs it.
void convolve_tree(Activations projected, const DeltaNetSettings& net, const BatchView& batch,
                   float* state, int channel) {
    const DeltaLog log{net.shape, net.log};
    const BatchSlots slots = *batch.slots;
    const int key = channel - net.shape.key_heads * net.shape.size;
    const bool is_key = key >= 0 && key < net.shape.key_heads * net.shape.size;
    const Convolution saved(net, state, channel, slots.mask_start == 0);
    Convolution convolution = saved;
    float* element = projected.data + net.shape.column_of(channel);
    for (int token = 0; token < batch.tokens; ++token, element += projected.width) {
        const Ancestry ancestry(batch, slots, token);
        const float input = *element;
        if (token == 0 || !ancestry.continues()) {
            convolution = saved;
            ancestry.for_each([&](int entry) { convolution.remember(log.inputs(entry)[channel]); });
        }
        const float output = convolution.next(input);
        log.inputs(ancestry.own())[channel] = input;
        if (is_key) log.keys(ancestry.own())[key] = output;
        *element = output;
    }
}

}  // namespace

void convolve_head(Activations projected, const DeltaNetSettings& net, int head,
                   const BatchView& batch, float* state) {
    for (int channel = head * net.shape.size; channel < (head + 1) * net.shape.size; ++channel) {
        if (net.log != nullptr) {
            convolve_tree(projected, net, batch, state, channel);
            continue;
        }
        Convolution convolution(net, state, channel, batch.slots->first_slot == 0);
        const int column = net.shape.column_of(channel);
        for (int token = 0; token < projected.tokens; ++token) {
            float& element = projected.data[static_cast<size_t>(token) * projected.width + column];
            element = convolution.next(element);
        }
        convolution.save();
    }
}

void run_delta_rule(Activations projected, const DeltaNetSettings& net, int head,
                    const BatchView& batch, float* state, Operand out) {
    const int size = net.shape.size;
    float* matrix = state + head * size * size;
    const DeltaLog log{net.shape, net.log};
    const float* saved = matrix;
    std::vector<float> branch(net.log != nullptr ? size * size : 0);
    if (net.log != nullptr) matrix = branch.data();
    if ((net.log != nullptr ? batch.slots->mask_start : batch.slots->first_slot) == 0) {
        std::fill_n(matrix, size * size, 0.0F);
        saved = nullptr;
    }
    for (size_t token = 0; token < static_cast<size_t>(projected.tokens); ++token) {
        const Ancestry ancestry(batch, *batch.slots, static_cast<int>(token));
        if (net.log != nullptr && (token == 0 || !ancestry.continues()))
            rebuild_parent(branch, saved, log, head, ancestry);
        float* row = projected.data + token * projected.width;
        const float* query = row + net.shape.query_at(head);
        const float* key = row + net.shape.key_at(head);
        float* values = row + net.shape.value_at(head);
        const DeltaStep step(
            net, {{net, head}, row[net.shape.strength_at(head)], row[net.shape.step_at(head)]},
            {dot_heads(query, query, size), dot_heads(key, key, size),
             dot_heads(query, key, size)});
        for (int i = 0; i < size; ++i) {
            float* memory = matrix + i * size;
            const float correction = step.correction(values[i], dot_heads(memory, key, size));
            values[i] = step.output(correction, dot_heads(memory, query, size));
            correct_row(memory, step.decay(), correction, key, size);
            if (net.log != nullptr) log.corrections(ancestry.own())[head * size + i] = correction;
        }
        if (net.log != nullptr) log.decays(ancestry.own())[head] = step.decay();
        const float scale = delta_output_scale(net, dot_heads(values, values, size));
        const float* z = row + net.shape.z_at(head);
        float* results =
            static_cast<float*>(out.data) + token * padded_width(out.width) + head * size;
        for (int i = 0; i < size; ++i)
            results[i] = values[i] * scale * net.norm_weight[i] *
                         delta_output_gate(net, z[i], sigmoid(z[i]));
    }
}

}  // namespace spillway::cpu
