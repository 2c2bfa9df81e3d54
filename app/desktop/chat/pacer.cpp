#include "desktop/chat/pacer.h"

#include <algorithm>
#include <cmath>

namespace spillway::desktop {

void Pacer::grow(qsizetype length, Seconds now) {
    constexpr Seconds longest_delay(5);
    // The tokens of one burst come close together, and share the time that its first was given.
    const Seconds gap = std::min(now - grew_at_.value_or(now), longest_delay);
    from_ = position(now);
    due_ = std::max(due_, now + gap);
    grew_at_ = now;
    length_ = length;
}

double Pacer::position(Seconds now) const {
    const auto end = static_cast<double>(length_);
    if (!grew_at_ || now >= due_) return end;
    return std::lerp(from_, end, (now - *grew_at_) / (due_ - *grew_at_));
}

}  // namespace spillway::desktop
