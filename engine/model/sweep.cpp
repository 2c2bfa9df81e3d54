#include "model/sweep.h"

#include <algorithm>

#include "device/drain.h"
#include "device/pinned.h"
#include "device/stoppable.h"
#include "model/runner.h"

namespace spillway {

int sweep_tokens_for(const ModelSpec& spec, int batch_tokens) {
    // In these, a later layer needs more of a batch than its residual.
    const bool shares_caches = std::ranges::any_of(spec.layers, [](const LayerSpec& layer) {
        return layer.mixer.attention && layer.mixer.attention->cache_layer;
    });
    if (shares_caches || spec.layer_input_width > 0 || !spec.tapped_layers.empty() || spec.head)
        return batch_tokens;

    // A sweep holds up other requests, and a stop loses all of it.
    constexpr int most_tokens = 16384;
    constexpr int least_batches = 4;
    const uint64_t affordable = spec.weight_bytes() / 150 / residual_bytes(spec, batch_tokens);
    const auto batches = std::min<uint64_t>(affordable, most_tokens / batch_tokens);
    return std::max(static_cast<int>(batches), least_batches) * batch_tokens;
}

int Runner::prompt_tokens(const Sequence& sequence, const WeightSource& weights) const {
    const bool sweeps =
        sequence.pictures() == nullptr &&
        weights.pays_to_sweep(batch_tokens(), residual_bytes(spec_, batch_tokens()));
    return sweeps ? sweep_tokens_for(spec_, batch_tokens()) : batch_tokens();
}

void Runner::sweep(const Pass& pass) {
    const Segment& whole = pass.segments.front();
    const int tokens = pass.tokens();
    std::vector<Batch> batches;
    for (int first = 0; first < tokens; first += batch_tokens()) {
        batches.push_back(whole.sequence.append(
            whole.nodes.subspan(first, std::min(batch_tokens(), tokens - first)), false));
        if (!batches.back().mask.empty()) throw Error("Only a chain may be longer than a batch.");
    }
    refill(pass, whole.sequence, batches.front());

    const Buffer residuals = allocate_pinned(device_, residual_bytes(spec_, tokens));
    try {
        const StoppableOperations stoppable(device_, pass.control.stop);
        whole.sequence.begin_pass(batches.front().slots, tokens, true);
        pass.weights.begin_pass(pass);
        // Residuals change places only where weights do.
        for (int first = 0, layer = 0; layer < spec_.layer_count(); ++layer) {
            if (!pass.weights.streams(layer) && layer + 1 < spec_.layer_count()) continue;
            sweep_layers(pass, batches, first, layer + 1, residuals);
            first = layer + 1;
        }
        device_.compute().finish();
    } catch (...) {
        drain(device_.compute());
        throw;
    }
    end_pass(pass, std::span(batches).last(1));
}

void Runner::sweep_layers(const Pass& pass, std::span<const Batch> batches, int first, int end,
                          const Buffer& residuals) {
    const Segment& whole = pass.segments.front();
    const uint64_t tokens = pass.tokens();
    for (uint64_t done = 0; const Batch& batch : batches) {
        const uint64_t count = batch.tokens.size();
        const auto advance = [&](uint64_t layer, uint64_t layers) {
            pass.control.advance(first * tokens + (end - first) * done + (layer - first) * count,
                                 layers * tokens);
        };
        const Segment segment{whole.sequence, whole.nodes.subspan(done, count)};
        const Pass turn{.phase = Phase::Prefill,
                        .segments = {&segment, 1},
                        .weights = pass.weights,
                        .control = {pass.control.stop, advance}};
        pass.weights.begin_turn({done == 0, static_cast<int>(tokens - done - count)});

        uint8_t* waiting = residuals.data() + residual_bytes(spec_, static_cast<int>(done));
        float* residual = workspace_.buffers(turn.tokens()).residual.data;
        const uint64_t bytes = residual_bytes(spec_, turn.tokens());
        if (first == 0) {
            workspace_.upload_input({&batch, 1}, pass.weights);
        } else {
            workspace_.resume(batch, std::span(spec_.layers).subspan(first, end - first),
                              pass.weights);
            // The queue's own copy waits behind the weights that are on their way.
            device_.is_mapped(residuals) ? device_.copy_mapped(residual, waiting, bytes)
                                         : device_.compute().copy(residual, waiting, bytes);
        }
        run_layers(turn, first, end);
        if (end < spec_.layer_count()) {
            device_.compute().copy(waiting, residual, bytes);
        } else if (spec_.kept_state_width > 0) {
            keep_final_states(turn, {&batch, 1});
        }
        done += count;
    }
}

}  // namespace spillway
