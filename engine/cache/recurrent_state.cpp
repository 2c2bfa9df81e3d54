#include "cache/recurrent_state.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "steps/step.h"

namespace spillway {
namespace {

uint64_t state_floats(const CacheSpec& spec) {
    uint64_t floats = 0;
    for (const LayerCacheSpec& layer : spec.layers) floats += layer.state_floats;
    return floats;
}

uint64_t state_log_floats(const CacheSpec& spec, const LayerCacheSpec& layer) {
    const uint64_t nodes = spec.logged_nodes;
    if (layer.indexer) return nodes * layer.indexer->size;
    if (layer.mamba) return nodes * MambaLog{*layer.mamba}.entry_floats();
    return layer.delta_net ? nodes * DeltaLog{*layer.delta_net}.entry_floats() : 0;
}

uint64_t log_floats(const CacheSpec& spec, const LayerCacheSpec& layer) {
    const uint64_t channels = layer.convolution ? layer.convolution->channels : 0;
    return state_log_floats(spec, layer) + round_up(spec.logged_nodes * channels, 4);
}

}  // namespace

uint64_t RecurrentState::device_bytes(const CacheSpec& spec) {
    uint64_t floats = state_floats(spec);
    for (const LayerCacheSpec& layer : spec.layers) floats += log_floats(spec, layer);
    return floats * sizeof(float);
}

uint64_t RecurrentState::host_bytes(const CacheSpec& spec) {
    return max_checkpoints * state_floats(spec) * sizeof(float);
}

RecurrentState::RecurrentState(Device& device, const CacheSpec& spec, float* memory)
    : device_(device), state_(memory), state_bytes_(state_floats(spec) * sizeof(float)) {
    float* log = memory + state_floats(spec);
    for (const LayerCacheSpec& layer : spec.layers) {
        layers_.push_back({memory, {log, log + state_log_floats(spec, layer)}, layer});
        memory += layer.state_floats;
        log += log_floats(spec, layer);
    }
    for (int i = 0; i < max_checkpoints; ++i)
        checkpoints_.push_back({device.pin(allocate_pages(state_bytes_))});
}

int RecurrentState::resumable(int slots) const {
    int most = absorbed_ <= slots ? std::min(slots, logged_end_) : 0;
    for (const Checkpoint& checkpoint : checkpoints_) {
        if (checkpoint.slots <= slots) most = std::max(most, checkpoint.slots);
    }
    return most;
}

int RecurrentState::log_start(int first_slot) const {
    return absorbed_ <= first_slot && first_slot <= logged_end_ ? absorbed_ : first_slot;
}

void RecurrentState::begin_pass(const BatchSlots& batch, bool checkpoint) {
    is_logging_ = batch.mask_words > 0;
    if (!is_logging_) absorb(batch.first_slot, {});
    resume_at(is_logging_ ? batch.mask_start : batch.first_slot, checkpoint);
    if (!is_logging_) return;
    absorbed_ = batch.mask_start;
    logged_end_ = batch.first_slot;
}

void RecurrentState::end_pass(int end_slot) {
    logged_end_ = end_slot;
    if (!is_logging_) absorbed_ = end_slot;
}

std::span<uint8_t> RecurrentState::state_after(int slots) const {
    if (absorbed_ == slots) return memory();
    const auto kept = std::ranges::find(checkpoints_, slots, &Checkpoint::slots);
    return kept == checkpoints_.end() ? std::span<uint8_t>()
                                      : std::span(kept->copy.data(), state_bytes_);
}

void RecurrentState::adopt(int kept, int end) {
    absorbed_ = logged_end_ = end;
    for (Checkpoint& checkpoint : checkpoints_) {
        if (checkpoint.slots > kept) checkpoint.slots = 0;
    }
}

/// It leaves the state counted as spoilt.
void RecurrentState::resume_at(int slots, bool checkpoint) {
    const bool is_ready = absorbed_ == slots;
    adopt(slots, 0);
    if (slots == 0) return;

    const auto [oldest, newest] = std::ranges::minmax_element(checkpoints_, {}, &Checkpoint::slots);
    if (!is_ready) {
        device_.compute().copy(state_, newest->copy.data(), state_bytes_);
    } else if (checkpoint && newest->slots != slots) {
        oldest->slots = 0;
        device_.compute().copy(oldest->copy.data(), state_, state_bytes_);
        oldest->slots = slots;
    }
}

void RecurrentState::absorb(int first, std::span<const int> path) {
    const int start = absorbed_;
    const int end = std::exchange(logged_end_, absorbed_);
    if (first < start || first > end || (!path.empty() && path.back() >= end)) return;
    std::vector<int32_t> entries(first - start);
    std::iota(entries.begin(), entries.end(), 0);
    for (const int slot : path) entries.push_back(slot - start);

    absorbed_ = logged_end_ = 0;
    for (size_t done = 0; done < entries.size(); done += LoggedPath::capacity) {
        LoggedPath part{.fresh = start == 0 && done == 0};
        part.count = std::min(static_cast<int>(entries.size() - done), LoggedPath::capacity);
        std::copy_n(&entries[done], part.count, part.entries);
        for (const Layer& layer : layers_) absorb(layer, part);
    }
    absorbed_ = logged_end_ = start + static_cast<int>(entries.size());
}

void RecurrentState::absorb(const Layer& layer, const LoggedPath& path) {
    const auto& [state, logs, spec] = layer;
    if (spec.delta_net)
        device_.run_step(steps::AbsorbDeltas{{*spec.delta_net, logs.state}, state, path});
    if (spec.mamba) device_.run_step(steps::AbsorbMamba{{*spec.mamba, logs.state}, state, path});
    if (spec.indexer) {
        const int size = spec.indexer->size;
        float* last_mean = logs.state + ptrdiff_t{path.entries[path.count - 1]} * size;
        device_.run_step(
            steps::CopyHeads{Activations{last_mean, 1, size}, Activations{state, 1, size}});
    }
    if (spec.convolution) {
        device_.run_step(steps::AbsorbConvolution{*spec.convolution, logs.convolution,
                                                  state + spec.history_offset, path});
    }
}

}  // namespace spillway
