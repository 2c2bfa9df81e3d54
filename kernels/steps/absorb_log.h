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

    /// An item has so many rows of a head's matrix, or else some channels.
    static constexpr int item_rows = delta_size_step;

    [[nodiscard]] SPILLWAY_PORTABLE int row_items() const {
        return log.shape.heads * log.shape.size / item_rows;
    }
    [[nodiscard]] SPILLWAY_PORTABLE Runs<team::largest> channels() const {
        return {log.shape.channels()};
    }
    [[nodiscard]] int items() const { return row_items() + channels().count(); }

    SPILLWAY_PORTABLE void run(int item) const {
        if (item >= row_items())
            return channels().for_each(item - row_items(), [&](int channel) { shift(channel); });
        const int first_row = item * item_rows;
        const int head = first_row / log.shape.size;
        const int first_key = log.shape.key_head(head) * log.shape.size;
        team::for_each(0, log.shape.size,
                       [&](int column) { update(head, first_row, column, first_key + column); });
    }

    SPILLWAY_PORTABLE void update(int head, int first_row, int column, int key) const {
        const size_t size = log.shape.size;
        float* elements = state + first_row * size + column;
        float values[item_rows];
        SPILLWAY_UNROLLED
        for (int row = 0; row < item_rows; ++row)
            values[row] = path.fresh ? 0 : elements[row * size];
        for (int i = 0; i < path.count; ++i) {
            const int entry = path.entries[i];
            SPILLWAY_UNROLLED
            for (int row = 0; row < item_rows; ++row) {
                values[row] =
                    updated(values[row], log.decays(entry)[head],
                            log.corrections(entry)[first_row + row], log.keys(entry)[key]);
            }
        }
        SPILLWAY_UNROLLED
        for (int row = 0; row < item_rows; ++row) elements[row * size] = values[row];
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
