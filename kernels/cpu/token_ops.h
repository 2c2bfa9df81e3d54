// Steps that cost too little to need a version for each instruction set.
#pragma once

#include <cstdint>
#include <span>

#include "views.h"

namespace spillway::cpu {

/// Rounds to nearest, ties to even.
uint16_t float_to_half(float value);

/// out = in / rms(in) * weight
void normalize(std::span<const float> in, const float* weight, float epsilon, float* out);

/// Rotates the queries and keys of one row of projections, in place.
void rotate(float* qkv, HeadShape shape, Rotation rotation, int position);

/// Puts the keys and values of one row of projections into a slot.
void store_keys_and_values(const float* qkv, HeadShape shape, KvView cache, int slot);

void move_slots(KvView cache, HeadShape shape, const SlotMoves& moves);

/// The slots that a token sees, in rising order, at the start of `room`. That has space for all
/// up to the token's own.
std::span<const int32_t> list_visible_slots(const BatchView& batch, int token, int32_t* room);

}  // namespace spillway::cpu
