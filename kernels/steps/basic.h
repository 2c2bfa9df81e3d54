// Steps that several mechanisms use.
#pragma once

#include "steps/team.h"

namespace spillway::steps {

struct Clear {
    static constexpr const char* name = "clear";
    Columns values;

    [[nodiscard]] int items() const { return values.elements().count(); }
    SPILLWAY_PORTABLE void run(int item) const {
        values.elements().for_each(item, [&](int token, int i) { values[token][i] = 0; });
    }
};

/// Copies the given columns of the first head, and the same ones of the heads that follow it.
struct CopyHeads {
    static constexpr const char* name = "copy_heads";
    Columns from;
    Columns to;
    int heads = 1;
    int from_head_size = 0;
    int to_head_size = 0;

    [[nodiscard]] SPILLWAY_PORTABLE Elements elements() const {
        return {from.tokens, {heads * from.width}};
    }
    [[nodiscard]] int items() const { return elements().count(); }
    SPILLWAY_PORTABLE void run(int item) const {
        elements().for_each(item, [&](int token, int column) {
            const int head = column / from.width;
            const int i = column % from.width;
            to[token][head * to_head_size + i] = from[token][head * from_head_size + i];
        });
    }
};

/// out = in / rms(in) * weight, in each of a row's equal groups of columns. It may work in place.
struct GroupNorm {
    static constexpr const char* name = "group_norm";
    Columns in;
    int groups = 1;
    const float* weight = nullptr;  ///< [in.width]
    float epsilon = 0;
    Columns out;

    [[nodiscard]] int items() const { return in.tokens * groups; }
    SPILLWAY_PORTABLE void run(int item) const {
        const int size = in.width / groups;
        const int first = item % groups * size;
        const float* from = in[item / groups];
        float* to = out[item / groups];
        const float scale = team::inverse_rms(from + first, size, epsilon);
        team::fill(to, first, first + size, [&](int i) { return from[i] * scale * weight[i]; });
    }
};

struct Silu {
    static constexpr const char* name = "silu";
    Columns in;
    Columns out;

    [[nodiscard]] int items() const { return in.elements().count(); }
    SPILLWAY_PORTABLE void run(int item) const {
        in.elements().for_each(
            item, [&](int token, int i) { out[token][i] = in[token][i] * sigmoid(in[token][i]); });
    }
};

}  // namespace spillway::steps
