#pragma once

#include <cstring>

#include "quant/slice.h"

namespace spillway {

/// Unsigned numbers above 0 that are ordered as the values are. A NaN is the largest.
SPILLWAY_PORTABLE uint32_t rank_key(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    if ((bits & 0x7fffffffU) > 0x7f800000U) return 0xffffffffU;
    return (bits & 0x80000000U) != 0 ? ~bits : bits | 0x80000000U;
}

}  // namespace spillway
