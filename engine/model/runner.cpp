#include "model/runner.h"

#include <fmt/format.h>

#include <algorithm>

#include "device/drain.h"
#include "device/stoppable.h"
#include "model/sweep.h"

namespace spillway {

Runner::Runner(Device& device, const ModelSpec& spec, int batch_tokens)
    : device_(device),
      spec_(spec),
      workspace_(device, spec, batch_tokens),
      transformer_(device, spec, workspace_),
      graphs_(device),
      layer_done_{device.make_fence(), device.make_fence()},
      candidates_(device.allocate_mapped(sizeof(Candidate) * WorkspaceLayout::logit_rows *
                                         max_candidates)) {}

Runner::~Runner() {
    drain(device_.compute());
}

void Runner::run(const Pass& pass) {
    validate(pass);
    std::vector<int> sizes;
    for (const Segment& segment : pass.segments) sizes.push_back(segment.sequence.size());
    try {
        if (pass.tokens() > batch_tokens()) return sweep(pass);
        std::vector<Batch> batches;
        for (const auto& [sequence, nodes, input_states, own_phase] : pass.segments) {
            const Phase phase = own_phase.value_or(pass.phase);
            batches.push_back(
                sequence.append(nodes, phase == Phase::Verify || phase == Phase::Draft));
            batches.back().input_states = input_states;
            refill(pass, sequence, batches.back());
        }
        execute(pass, batches);
    } catch (...) {
        pass.weights.abandon_pass();
        for (size_t i = 0; i < sizes.size(); ++i) pass.segments[i].sequence.truncate(sizes[i]);
        throw;
    }
}

void Runner::validate(const Pass& pass) const {
    const bool may_sweep = pass.phase == Phase::Prefill && pass.segments.size() == 1 &&
                           pass.taps == nullptr && pass.skipped_layers.empty() &&
                           pass.segments.front().sequence.pictures() == nullptr;
    const int most = may_sweep ? sweep_tokens_for(spec_, batch_tokens()) : batch_tokens();
    if (pass.tokens() < 1 || pass.tokens() > most)
        throw Error(fmt::format("A pass takes 1 to {} tokens, not {}.", most, pass.tokens()));
    for (const Segment& segment : pass.segments) {
        const auto shares =
            std::ranges::count(pass.segments, segment.sequence.id(),
                               [](const Segment& any) { return any.sequence.id(); });
        if (segment.nodes.empty() || shares > 1)
            throw Error("Each sequence of a pass has one segment, of at least one token.");
        const Pictures* pictures = segment.sequence.pictures();
        for (const Node& node : segment.nodes) {
            if (pictures != nullptr && pictures->at(node.parent + 1) != nullptr) continue;
            if (node.token >= 0 && node.token < spec_.vocabulary_size) continue;
            throw Error(fmt::format("There is no token {} in this model's vocabulary of {}.",
                                    node.token, spec_.vocabulary_size));
        }
    }
}

void Runner::refill(const Pass& pass, Sequence& sequence, const Batch& next) {
    for (const Batch& lost : sequence.lost_before(next, batch_tokens())) {
        const Segment segment{sequence,
                              sequence.nodes().subspan(lost.slots.first_slot, lost.tokens.size())};
        execute({Phase::Prefill, {&segment, 1}, pass.weights, nullptr, {}, {pass.control.stop}},
                {&lost, 1});
    }
}

void Runner::execute(const Pass& pass, std::span<const Batch> batches) {
    pass.control.throw_if_stopped();
    for (size_t i = 0; i < batches.size(); ++i) {
        if (Pictures* pictures = pass.segments[i].sequence.pictures()) {
            pictures->encode(batches[i].slots.first_slot,
                             static_cast<int>(batches[i].tokens.size()), pass.control.stop);
        }
    }
    const StoppableOperations stoppable(device_, pass.control.stop);
    for (size_t i = 0; i < batches.size(); ++i) {
        const Segment& segment = pass.segments[i];
        segment.sequence.begin_pass(batches[i].slots, static_cast<int>(batches[i].tokens.size()),
                                    segment.phase.value_or(pass.phase) == Phase::Prefill);
    }
    pass.weights.begin_pass(pass);
    workspace_.upload_input(batches, pass.weights);

    const auto all_layers = [&] {
        for (int layer = 0; layer < spec_.layer_count(); ++layer) {
            transformer_.tap(pass, layer);
            transformer_.run_layer(pass, layer);
        }
    };
    const bool has_pictures = std::ranges::any_of(batches, &Batch::pictures);
    if (has_pictures || !graphs_.replay(pass, all_layers)) run_layers(pass, 0, spec_.layer_count());
    if (spec_.kept_state_width > 0) keep_final_states(pass, batches);
    end_pass(pass, batches);
}

void Runner::end_pass(const Pass& pass, std::span<const Batch> batches) {
    pass.weights.end_pass();
    for (size_t i = 0; i < batches.size(); ++i) pass.segments[i].sequence.end_pass(batches[i]);
    ++passes_;
    weights_ = &pass.weights;
    tokens_ = pass.tokens();
    first_row_ = (tokens_ - 1) / batch_tokens() * batch_tokens();
    first_logits_ = end_logits_ = 0;
}

void Runner::run_layers(const Pass& pass, int first, int end) {
    // A long prompt keeps close behind the device, so that progress is true and a stop is prompt.
    const bool is_paced = pass.phase == Phase::Prefill && pass.tokens() > GraphCache::max_tokens;
    for (int layer = first; layer < end; ++layer) {
        transformer_.tap(pass, layer);
        if (std::ranges::binary_search(pass.skipped_layers, layer)) continue;
        transformer_.run_layer(pass, layer);
        if (pass.taps != nullptr &&
            !pass.taps->after_layer(layer, workspace_.buffers(pass.tokens()).residual))
            return;
        if (is_paced) {
            Fence& fence = *layer_done_[layer % layer_done_.size()];
            fence.wait();
            device_.compute().record(fence);
        }
        pass.control.advance(layer + 1, spec_.layer_count());
    }
}

void Runner::keep_final_states(const Pass& pass, std::span<const Batch> batches) {
    const Activations states = transformer_.final_states(pass, taps_projection_);
    for (const SegmentView& segment : workspace_.segments()) {
        pass.segments[segment.index].sequence.final_states()->store(
            batches[segment.index].slots.first_slot, segment.rows_of(states));
    }
}

int Runner::compute_logits(int row, int rows) {
    if (row < first_row_) throw Error("A sweep has logits only for its last batch.");
    if (row < first_logits_ || row >= end_logits_) {
        rows = std::min({rows, tokens_ - row, WorkspaceLayout::logit_rows});
        transformer_.compute_logits(*weights_, row - first_row_, rows);
        first_logits_ = row;
        end_logits_ = row + rows;
        picked_ = 0;
    }
    return row - first_logits_;
}

std::span<const float> Runner::logits(int row, int rows) {
    return workspace_.download_logits(compute_logits(row, rows));
}

std::span<const Candidate> Runner::candidates(int row, int rows, int count) {
    const size_t place = compute_logits(row, rows);
    count = std::min(count, spec_.logit_count());
    if (picked_ != count) {
        device_.top_candidates(workspace_.logits(end_logits_ - first_logits_), count,
                               candidates_.as<Candidate>());
        device_.compute().finish();
        picked_ = count;
        if (spec_.head && spec_.head->token_table) name_guessed_tokens(spec_.head->guessed_tokens);
    }
    return {candidates_.as<Candidate>() + place * count, static_cast<size_t>(count)};
}

void Runner::name_guessed_tokens(std::span<const Token> table) {
    const auto count = static_cast<size_t>(end_logits_ - first_logits_) * picked_;
    for (Candidate& candidate : std::span(candidates_.as<Candidate>(), count)) {
        const bool is_row = candidate.token >= 0 && candidate.token < std::ssize(table);
        candidate.token = is_row ? table[candidate.token] : 0;  // NaN logits may give any.
    }
}

void Runner::exercise_output(const WeightSource& weights) {
    transformer_.compute_logits(weights, 0, 1);
    device_.compute().finish();
    first_logits_ = end_logits_ = 0;
}

}  // namespace spillway
