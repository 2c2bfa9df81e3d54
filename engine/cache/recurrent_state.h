#pragma once

#include <span>
#include <vector>

#include "cache/cache_spec.h"
#include "device/device.h"

namespace spillway {

/// The state of all recurrent layers. It cannot take a token back, so guesses go into a log beside
/// it (tree_log.h), and RAM keeps copies of it from the start of the last few passes over a
/// prompt: an edit reads again from the nearest.
class RecurrentState {
public:
    /// `memory` is on the device, and has `device_bytes`.
    RecurrentState(Device& device, const CacheSpec& spec, float* memory);

    static uint64_t device_bytes(const CacheSpec& spec);
    static uint64_t host_bytes(const CacheSpec& spec);

    [[nodiscard]] float* state(size_t layer) const { return layers_[layer].state; }
    struct Logs {
        float* state = nullptr;  ///< The entries of a DeltaLog or a MambaLog, or PoolKeys' means.
        float* convolution = nullptr;
    };
    /// Null unless the running pass is logged.
    [[nodiscard]] Logs logs(size_t layer) const {
        return is_logging_ ? layers_[layer].logs : Logs();
    }
    [[nodiscard]] bool is_logging() const { return is_logging_; }

    /// The most slots, up to `slots`, after which it can go on.
    [[nodiscard]] int resumable(int slots) const;
    /// The slot with which the log would start, for a pass from `first_slot` on.
    [[nodiscard]] int log_start(int first_slot) const;

    /// The batch's first slot is resumable. One with a mask is logged; if any other does not end,
    /// that spoils all but the copies.
    void begin_pass(const BatchSlots& batch, bool checkpoint);
    void end_pass(int end_slot);
    /// Takes in the logged slots before `first` and then those of `path`, and drops the rest.
    void absorb(int first, std::span<const int> path);

    /// Where the state after so many slots lies, on the device or in RAM; empty if nowhere.
    [[nodiscard]] std::span<uint8_t> state_after(int slots) const;
    [[nodiscard]] std::span<uint8_t> memory() const {
        return {reinterpret_cast<uint8_t*>(state_), state_bytes_};
    }
    /// See KvCache::adopt.
    void adopt(int kept, int end);

private:
    static constexpr int max_checkpoints = 3;

    struct Layer {
        float* state = nullptr;
        Logs logs;
        LayerCacheSpec spec;
    };
    struct Checkpoint {
        Buffer copy;
        int slots = 0;  ///< 0 while it is unused.
    };

    void resume_at(int slots, bool checkpoint);
    void absorb(const Layer& layer, const LoggedPath& path);

    Device& device_;
    float* state_;
    size_t state_bytes_;
    std::vector<Layer> layers_;
    int absorbed_ = 0;    ///< The slots that the state stands for. A text starts without any state.
    int logged_end_ = 0;  ///< The log has those from there up to this.
    bool is_logging_ = false;
    std::vector<Checkpoint> checkpoints_;
};

}  // namespace spillway
