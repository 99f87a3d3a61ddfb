// The maths that pointwise primitives are written in. Every name takes scalars and packs alike.
#pragma once

#include <etch/kernels/pack_math.hpp>
#include <etch/kernels/pack_real16.hpp>
#include <etch/kernels/rounding.hpp>
#include <etch/kernels/scalar_math.hpp>

namespace etch::detail::math {

// On a device, an instruction that names its rounding is never contracted with another or replaced
// by an approximation, whatever the flags. On the host the packs see to that.
#if defined(__CUDA_ARCH__)
#define ETCH_ARITHMETIC(name, instruction, op)                           \
  template <class V>                                                     \
  ETCH_KERNEL auto name(const V& a, const V& b) {                        \
    auto y = a op b;                                                     \
    if constexpr (std::is_same_v<V, float>)                              \
      asm(instruction ".rn.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b)); \
    if constexpr (std::is_same_v<V, double>)                             \
      asm(instruction ".rn.f64 %0, %1, %2;" : "=d"(y) : "d"(a), "d"(b)); \
    return y;                                                            \
  }
#else
#define ETCH_ARITHMETIC(name, instruction, op)    \
  template <class V>                              \
  ETCH_KERNEL auto name(const V& a, const V& b) { \
    return a op b;                                \
  }
#endif

ETCH_ARITHMETIC(add, "add", +)
ETCH_ARITHMETIC(subtract, "sub", -)
ETCH_ARITHMETIC(multiply, "mul", *)
ETCH_ARITHMETIC(divide, "div", /)

#undef ETCH_ARITHMETIC

template <class V>
ETCH_KERNEL auto is_nan(const V& x) {
  return !(x == x);
}

/// The larger of the two, or NaN if either is.
template <class V>
ETCH_KERNEL V maximum(const V& a, const V& b) {
  return select(a <= b, b, select(b == b, a, b));
}

/// The smaller of the two, or NaN if either is.
template <class V>
ETCH_KERNEL V minimum(const V& a, const V& b) {
  return select(b <= a, b, select(b == b, a, b));
}

}  // namespace etch::detail::math
