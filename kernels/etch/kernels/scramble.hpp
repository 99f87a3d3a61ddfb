// A cheap hash, from which attention decides which weights to drop without storing that.
#pragma once

#include <etch/kernels/pack.hpp>
#include <etch/kernels/scalar_math.hpp>

namespace etch::detail::math {

/// A permutation of 32-bit words in which each bit depends on all. `U` is one, or a pack of them.
template <class U>
ETCH_KERNEL U mix_bits(const U& x) {
  const U first = (x ^ x >> 16) * U(0x7feb352dU);
  const U second = (first ^ first >> 15) * U(0x846ca68bU);
  return second ^ second >> 16;
}

/// Word number `position` of the sequence that `key` names.
template <class U>
ETCH_KERNEL U scramble(const U& key, const U& position) {
  return mix_bits<U>(key + mix_bits(position));
}

}  // namespace etch::detail::math
