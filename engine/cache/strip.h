#pragma once

#include <algorithm>

#include "device/device.h"

namespace spillway {

/// Memory with a row for each slot of a sequence, or for each block of slots, for each of some
/// heads: [heads][rows][row_bytes]. Row r lies at r % rows.
struct Strip {
    uint8_t* data = nullptr;
    size_t row_bytes = 0;
    int rows = 0;
    int slots_per_row = 1;
    size_t heads = 1;

    /// Of one head's rows that the slots from `first` to `end` complete.
    [[nodiscard]] size_t head_bytes(int first, int end) const {
        return (end / slots_per_row - first / slots_per_row) * row_bytes;
    }
    [[nodiscard]] Stripes from_row(int row) const {
        return {data + row % rows * row_bytes, rows * row_bytes};
    }

    /// Calls `visit(own, packed, bytes)` for each stretch of those rows, where `packed` has each
    /// head's rows without a gap.
    template <class Visit>
    void for_each_stretch(int first, int end, Stripes packed, Visit visit) const {
        for (int row = first / slots_per_row; row < end / slots_per_row;) {
            const int count = std::min(end / slots_per_row - row, rows - row % rows);
            visit(from_row(row), packed, count * row_bytes);
            packed.data += count * row_bytes;
            row += count;
        }
    }
};

}  // namespace spillway
