// The maths that pointwise primitives are written in. Every name takes scalars and packs alike.
#pragma once

#include <etch/kernels/pack_math.hpp>
#include <etch/kernels/scalar_math.hpp>

namespace etch::detail::math {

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
