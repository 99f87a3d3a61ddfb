#pragma once

#include <bit>
#include <etch/kernels/config.hpp>

namespace etch::detail::cuda {

/// A launch counts its positions in 32 bits, and has fewer than this many.
inline constexpr Index position_limit = Index{1} << 31;

/// Divides such a position with one multiplication (Granlund and Montgomery, 1994). A device has no
/// instruction that divides integers.
struct Divisor {
  unsigned size = 1;
  unsigned multiplier = 1;
  unsigned shift = 0;

  Divisor() = default;

  /// For a `divisor` up to the limit. 0 has no positions to divide.
  explicit Divisor(Index divisor) : size(static_cast<unsigned>(divisor)) {
    if (size == 0) return;
    shift = static_cast<unsigned>(std::bit_width(size - 1));
    multiplier = static_cast<unsigned>((((std::uint64_t{1} << shift) - size) << 32U) / size + 1);
  }

  /// Leaves the quotient in `position`, and gives the remainder.
  constexpr unsigned split(unsigned& position) const {
#if defined(__CUDA_ARCH__)
    const unsigned high = __umulhi(position, multiplier);
#else
    const auto high = static_cast<unsigned>(std::uint64_t{position} * multiplier >> 32U);
#endif
    const unsigned quotient = (high + position) >> shift;
    const unsigned remainder = position - quotient * size;
    position = quotient;
    return remainder;
  }
};

}  // namespace etch::detail::cuda
