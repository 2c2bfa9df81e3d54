// Trees through recurrent layers. Such a pass leaves the state as it is, and logs what each node
// would do to it. A node's own state is the saved one with its ancestors' updates applied again: on
// the CPU by the very operations of a chain, so that its result is the same to the bit. The path
// that is accepted is applied afterwards, by the steps of absorb_log.h.
//
// The batch's mask starts at the first slot that the state does not hold, which has entry 0.
#pragma once

#include "views.h"

namespace spillway {

/// The entries of a token's ancestors.
class Ancestry {
public:
    SPILLWAY_PORTABLE Ancestry(const BatchView& batch, const BatchSlots& slots, int token)
        : own_(slots.first_slot - slots.mask_start + token),
          mask_(batch.mask + token * slots.mask_words) {}

    [[nodiscard]] SPILLWAY_PORTABLE int own() const { return own_; }
    /// Whether the entry before its own is its parent.
    [[nodiscard]] SPILLWAY_PORTABLE bool continues() const { return own_ > 0 && has(own_ - 1); }
    /// Calls `visit(entry)` for each, the earliest first.
    template <class Visit>
    SPILLWAY_PORTABLE void for_each(Visit visit) const {
        for (int word = 0; 32 * word < own_; ++word) {
            for (uint32_t bits = mask_[word]; bits != 0; bits &= bits - 1) {
                const int entry = 32 * word + lowest_bit(bits);
                if (entry < own_) visit(entry);
            }
        }
    }
    /// The latest before an entry. Tokens before the log count down from -1.
    [[nodiscard]] SPILLWAY_PORTABLE int before(int entry) const {
        for (int last = entry - 1; last >= 0; last -= last % 32 + 1) {
            if (const uint32_t bits = mask_[last / 32] << (31 - last % 32); bits != 0)
                return last - leading_zeros(bits);
        }
        return entry > 0 ? -1 : entry - 1;
    }
    /// The one so many tokens back, or for 0 its own.
    [[nodiscard]] SPILLWAY_PORTABLE int back(int distance) const {
        int entry = own_;
        for (; distance > 0; --distance) entry = before(entry);
        return entry;
    }
    /// For an entry before its own.
    [[nodiscard]] SPILLWAY_PORTABLE bool has(int entry) const {
        return (mask_[entry / 32] >> (entry % 32) & 1U) != 0;
    }

private:
    SPILLWAY_PORTABLE static int leading_zeros(uint32_t bits) {
#ifdef __CUDA_ARCH__
        return __clz(static_cast<int>(bits));
#else
        return __builtin_clz(bits);
#endif
    }
    SPILLWAY_PORTABLE static int lowest_bit(uint32_t bits) {
#ifdef __CUDA_ARCH__
        return __ffs(static_cast<int>(bits)) - 1;
#else
        return __builtin_ctz(bits);
#endif
    }

    int own_;
    const uint32_t* mask_;
};

/// Entries that follow one another.
struct LoggedPath {
    static constexpr int capacity = 64;
    bool fresh = false;  ///< It starts a text.
    int count = 0;
    int32_t entries[capacity] = {};
};

}  // namespace spillway
