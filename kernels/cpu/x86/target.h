// Code between SPILLWAY_BEGIN_TARGET and SPILLWAY_END_TARGET may use the named instructions.
//
// A compiler flag would do the same for a whole file, the inline functions of its headers included,
// and the linker could then hand those copies to code that runs on any processor.
#pragma once

// GCC 12 warns of the vectors that its own header leaves undefined on purpose.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#define SPILLWAY_PRAGMA(text) _Pragma(#text)

#ifdef __clang__
#define SPILLWAY_BEGIN_TARGET(features) \
    SPILLWAY_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define SPILLWAY_END_TARGET SPILLWAY_PRAGMA(clang attribute pop)
#else
#define SPILLWAY_BEGIN_TARGET(features) \
    SPILLWAY_PRAGMA(GCC push_options) SPILLWAY_PRAGMA(GCC target(features))
#define SPILLWAY_END_TARGET SPILLWAY_PRAGMA(GCC pop_options)
#endif

#define SPILLWAY_BEGIN_AVX2 SPILLWAY_BEGIN_TARGET("avx2,fma,f16c")

/// For the short loops over arrays of vectors, which stay in registers only if unrolled.
#define SPILLWAY_UNROLL SPILLWAY_PRAGMA(GCC unroll 16)
#define SPILLWAY_INLINE [[gnu::always_inline]] inline
