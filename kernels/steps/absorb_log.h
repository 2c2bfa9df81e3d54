// Each applies a path of a log to the state, which then is as if it had read that chain.
#pragma once

#include "delta_log.h"
#include "steps/convolution.h"
#include "steps/mamba.h"

namespace spillway::steps {

struct AbsorbDeltas {
    static constexpr const char* name = "absorb_deltas";
    DeltaLog log;
    float* state = nullptr;
    LoggedPath path;

    [[nodiscard]] SPILLWAY_PORTABLE Elements matrices() const {
        return {log.shape.heads, {log.shape.size * log.shape.size}};
    }
    [[nodiscard]] SPILLWAY_PORTABLE Runs<team::largest> channels() const {
        return {log.shape.channels()};
    }
    [[nodiscard]] int items() const { return matrices().count() + channels().count(); }

    SPILLWAY_PORTABLE void run(int item) const {
        if (item < matrices().count())
            return matrices().for_each(item, [&](int head, int at) { update(head, at); });
        channels().for_each(item - matrices().count(), [&](int channel) { shift(channel); });
    }

    SPILLWAY_PORTABLE void update(int head, int at) const {
        const int size = log.shape.size;
        const int row = head * size + at / size;
        const int key = log.shape.key_head(head) * size + at % size;
        float& element = state[head * size * size + at];
        float value = path.fresh ? 0 : element;
        for (int i = 0; i < path.count; ++i) {
            const int entry = path.entries[i];
            value = updated(value, log.decays(entry)[head], log.corrections(entry)[row],
                            log.keys(entry)[key]);
        }
        element = value;
    }

    SPILLWAY_PORTABLE void shift(int channel) const {
        constexpr int kept = convolution_taps - 1;
        float* saved = state + log.shape.history_at(channel);
        for (int i = 0; i < kept; ++i) {
            const int from = i + path.count - kept;
            saved[i] = from >= 0    ? log.inputs(path.entries[from])[channel]
                       : path.fresh ? 0
                                    : saved[i + path.count];
        }
    }
};

struct AbsorbConvolution {
    static constexpr const char* name = "absorb_convolution";
    ConvolutionShape shape;
    const float* log = nullptr;
    float* history = nullptr;
    LoggedPath path;

    [[nodiscard]] SPILLWAY_PORTABLE Runs<team::largest> channels() const {
        return {shape.channels};
    }
    [[nodiscard]] int items() const { return channels().count(); }
    SPILLWAY_PORTABLE void run(int item) const {
        for (int i = 0; i < shape.reach(); ++i) {
            const int from = i + path.count - shape.reach();
            channels().for_each(item, [&](int channel) {
                history[i * shape.channels + channel] =
                    from >= 0    ? log[path.entries[from] * shape.channels + channel]
                    : path.fresh ? 0
                                 : history[(i + path.count) * shape.channels + channel];
            });
        }
    }
};

struct AbsorbMamba {
    static constexpr const char* name = "absorb_mamba";
    MambaLog log;
    float* state = nullptr;
    LoggedPath path;

    [[nodiscard]] SPILLWAY_PORTABLE Elements elements() const {
        return {log.shape.heads, {log.shape.head_size * log.shape.state_size}};
    }
    [[nodiscard]] int items() const { return elements().count(); }
    SPILLWAY_PORTABLE void run(int item) const {
        const MambaShape& shape = log.shape;
        elements().for_each(item, [&](int head, int at) {
            const int element = head * shape.head_size + at / shape.state_size;
            float& saved = state[head * shape.head_size * shape.state_size + at];
            float value = path.fresh ? 0 : saved;
            for (int i = 0; i < path.count; ++i)
                value = log.update(path.entries[i], element).applied(value, at % shape.state_size);
            saved = value;
        });
    }
};

}  // namespace spillway::steps
