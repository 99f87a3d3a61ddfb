// Absolute values and their maxima, on vectors, for judging the accuracy of the transforms.
#pragma once

#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host::winograd {

/// The bits of absolute floats. As integers they keep their order, and NaN is the largest.
template <int Lanes>
using Sizes = Vector<std::int32_t, Lanes>;

template <class V>
ETCH_INLINE void load_sizes(V& sizes, const float* from) {
  load_vector(sizes, reinterpret_cast<const std::int32_t*>(from));
  sizes &= 0x7fffffff;
}

template <class V>
ETCH_INLINE void load_absolute(V& values, const float* from) {
  Sizes<sizeof(V) / sizeof(float)> sizes;
  load_sizes(sizes, from);
  values = reinterpret_cast<V>(sizes);
}

template <class V>
ETCH_INLINE void raise_to(V& most, const V& other) {
  const V old = most;
  const V next = other;
  most = old < next ? next : old;
}

}  // namespace etch::detail::host::winograd
