// Refuses the compiler flags that would change what a kernel computes.
//
// Fused kernels are instantiated in the user's file, with the user's flags, and the linker keeps
// one copy of each for the whole program. So one such file would spoil the results of the others
// too.
#pragma once

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error \
    "etch: -ffast-math, -Ofast and their parts give wrong results; add -fno-fast-math to this file"
#endif

namespace etch::detail {

[[gnu::error(
    "etch: -ffast-math and its parts give wrong results; turn them off for this file")]] void
fast_math_is_refused();

/// Finds what sets no macro: most of clang's flags, and `#pragma GCC optimize`. Never called.
[[gnu::used]] inline void refuse_fast_math(float x) {
#if defined(__clang__)
  // clang quotes the line that it refuses, so the advice must stay on that line.
  // clang-format off
#pragma clang fp eval_method(source)  // etch: -ffast-math and its parts give wrong results
  // clang-format on
#endif
  if (__builtin_constant_p(x == x) || __builtin_constant_p(__builtin_isinf(x)))
    fast_math_is_refused();
}

}  // namespace etch::detail
