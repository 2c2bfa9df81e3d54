// The terms in which a step is written, once for the CPU and CUDA.
//
// A step is a struct of arguments with two functions: `items()` counts pieces of work that do not
// depend on each other, and `run(item)` does one. All members of a team call `run` together. On the
// CPU a team is one thread, and on CUDA a block.
#pragma once

#include "views.h"

namespace spillway {
namespace team {

inline constexpr int largest = 128;

#ifdef __CUDA_ARCH__
SPILLWAY_PORTABLE int size() {
    return largest;
}
SPILLWAY_PORTABLE int rank() {
    return static_cast<int>(threadIdx.x);
}
/// Over all members. What any of them wrote before, all can read afterwards.
template <class Number>
SPILLWAY_PORTABLE Number sum(Number share) {
    constexpr int lanes = 32;
    __shared__ Number warp_totals[largest / lanes];
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        share += __shfl_xor_sync(0xffffffffU, share, distance);
    if (rank() % lanes == 0) warp_totals[rank() / lanes] = share;
    __syncthreads();
    Number total = 0;
    for (const Number part : warp_totals) total += part;
    __syncthreads();
    return total;
}
SPILLWAY_PORTABLE uint64_t least(uint64_t own) {
    constexpr int lanes = 32;
    __shared__ uint64_t warp_results[largest / lanes];
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        own = min(own, __shfl_xor_sync(0xffffffffU, own, distance));
    if (rank() % lanes == 0) warp_results[rank() / lanes] = own;
    __syncthreads();
    for (const uint64_t other : warp_results) own = min(own, other);
    __syncthreads();
    return own;
}
/// The same without a value.
SPILLWAY_PORTABLE void meet() {
    __syncthreads();
}
#else
SPILLWAY_PORTABLE int size() {
    return 1;
}
SPILLWAY_PORTABLE int rank() {
    return 0;
}
template <class Number>
SPILLWAY_PORTABLE Number sum(Number share) {
    return share;
}
SPILLWAY_PORTABLE uint64_t least(uint64_t own) {
    return own;
}
SPILLWAY_PORTABLE void meet() {}
#endif

/// Shares out the indices from `first` up to `end`, the same way each time.
template <class Body>
SPILLWAY_PORTABLE void for_each(int first, int end, Body body) {
    for (int i = first + rank(); i < end; i += size()) body(i);
}

/// out[i] = value(i), shared out likewise. `value(i)` may read out[i], but no other element.
template <class Value>
SPILLWAY_PORTABLE void fill(float* out, int first, int end, Value value) {
    constexpr int at_once = 8;
    int i = first + rank();
    for (; i + (at_once - 1) * size() < end; i += at_once * size()) {
        float values[at_once];
        SPILLWAY_UNROLLED_BY_8
        for (int j = 0; j < at_once; ++j) values[j] = value(i + j * size());
        SPILLWAY_UNROLLED_BY_8
        for (int j = 0; j < at_once; ++j) out[i + j * size()] = values[j];
    }
    for (; i < end; i += size()) out[i] = value(i);
}

template <class Term>
SPILLWAY_PORTABLE float sum_over(int count, Term term) {
    float share = 0;
    SPILLWAY_UNROLLED_BY_8
    for (int i = rank(); i < count; i += size()) share += term(i);
    return sum(share);
}

SPILLWAY_PORTABLE float inverse_rms(const float* values, int count, float epsilon) {
    const float squares = sum_over(count, [&](int i) { return values[i] * values[i]; });
    return 1 / sqrtf(squares / static_cast<float>(count) + epsilon);
}

}  // namespace team

/// Cuts `width` indices into items of `Length`.
template <int Length>
struct Runs {
    int width = 0;

    [[nodiscard]] SPILLWAY_PORTABLE int count() const { return (width + Length - 1) / Length; }
    template <class Body>
    SPILLWAY_PORTABLE void for_each(int item, Body body) const {
        const int first = item * Length;
        team::for_each(first, first + Length < width ? first + Length : width, body);
    }
};

/// Cuts [tokens][width] into items, for work on each element by itself.
struct Elements {
    int tokens = 0;
    Runs<4 * team::largest> columns;

    [[nodiscard]] SPILLWAY_PORTABLE int count() const { return tokens * columns.count(); }
    /// Calls `body(token, column)`.
    template <class Body>
    SPILLWAY_PORTABLE void for_each(int item, Body body) const {
        const int token = item / columns.count();
        columns.for_each(item % columns.count(), [&](int column) { body(token, column); });
    }
};

/// Neighbouring columns of some activations.
struct Columns {
    Columns() = default;
    // NOLINTNEXTLINE(google-explicit-constructor)
    Columns(Activations all) : Columns(all, 0, all.width) {}
    Columns(Activations all, int first, int count)
        : data(all.data + first), tokens(all.tokens), width(count), pitch(all.width) {}

    [[nodiscard]] SPILLWAY_PORTABLE float* operator[](int token) const {
        return data + static_cast<size_t>(token) * pitch;
    }
    [[nodiscard]] SPILLWAY_PORTABLE Elements elements() const { return {tokens, {width}}; }

    float* data = nullptr;
    int tokens = 0;
    int width = 0;
    int pitch = 0;
};

/// Some steps keep so many running sums, which lets the compiler use vectors. Their lengths are
/// multiples of it.
inline constexpr int step_lanes = 8;

SPILLWAY_PORTABLE float sum_of_lanes(const float (&lanes)[step_lanes]) {
    float total = 0;
    for (const float lane : lanes) total += lane;
    return total;
}

}  // namespace spillway

#if defined(__CUDA_ARCH__)
#define SPILLWAY_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)
#define SPILLWAY_UNROLLED
#else
#define SPILLWAY_UNROLLED _Pragma("GCC unroll 16")
#endif
