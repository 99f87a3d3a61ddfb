// Rounding, division that rounds down, and atan2, on scalars and on packs.
#pragma once

#include <etch/kernels/pack_math.hpp>

namespace etch::detail::math {

// clang-format off
template <Real T> ETCH_KERNEL T floor(T x) { return std::floor(x); }
template <Real T> ETCH_KERNEL T round(T x) { return std::rint(x); }
template <Real T> ETCH_KERNEL T atan2(T y, T x) { return std::atan2(y, x); }
// clang-format on

/// It has the divisor's sign. For integers it is 0 if the divisor is, since a pack's unused lanes
/// must not trap.
template <class T>
  requires std::is_arithmetic_v<T>
ETCH_KERNEL T remainder(T a, T b) {
  T rest{};
  if constexpr (Real<T>) {
    rest = std::fmod(a, b);
  } else if (b != 0 && (std::is_unsigned_v<T> || b != static_cast<T>(-1))) {
    rest = static_cast<T>(a % b);
  }
  if constexpr (std::is_signed_v<T>) {
    if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
  }
  return rest;
}

/// The quotient that goes with `remainder`. For reals that is not always floor(a / b), which may
/// have been rounded up to a whole number.
template <class T>
  requires std::is_arithmetic_v<T>
ETCH_KERNEL T floor_divide(T a, T b) {
  if constexpr (Real<T>) {
    if (b == 0) return a / b;
    const T rest = std::fmod(a, b);
    const T whole = std::rint((a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0));
    return whole == 0 ? std::copysign(whole, a / b) : whole;
  } else if constexpr (std::is_unsigned_v<T>) {
    return b == 0 ? b : static_cast<T>(a / b);
  } else {
    if (b == 0) return 0;
    if (b == -1) return static_cast<T>(0 - static_cast<std::uint64_t>(a));
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }
}

/// To the nearest whole number, and from a half to the even one.
template <class T, class L>
ETCH_INLINE Pack<T, L> round(const Pack<T, L>& x) {
  // From here on every real is whole, so adding it leaves no room for a fraction.
  constexpr T whole = T(typename Constants<T>::Bits{1} << Constants<T>::fraction_bits);
  const Pack<T, L> size = abs(x);
  return times_sign(select(size < whole, (size + whole) - whole, size), x);
}

template <class T, class L>
ETCH_INLINE Pack<T, L> floor(const Pack<T, L>& x) {
  const Pack<T, L> nearest = round(x);
  return select(x < nearest, nearest - 1, nearest);
}

template <class T, class L, class F>
ETCH_INLINE Pack<T, L> lane_by_lane(F function, const Pack<T, L>& a, const Pack<T, L>& b) {
  return except_where(Pack<bool, L>(true), a, function, a, b);
}

/// The angle of the smaller size over the larger is at most pi / 4, and the other octants mirror
/// it.
template <class T, class L>
ETCH_INLINE Pack<T, L> atan2(const Pack<T, L>& y, const Pack<T, L>& x) {
  using P = Pack<T, L>;
  constexpr T pi = std::numbers::pi_v<T>;
  const auto steep = abs(x) < abs(y);
  const P small = select(steep, abs(x), abs(y));
  const P large = select(steep, abs(y), abs(x));
  // From a ratio of 1/2 on, it is pi / 4 less a small angle, and the difference is exact.
  const auto far = large < small + small;
  const P t = select(far, small - large, small) / select(far, small + large, large);
  const P square = t * t;
  const P near = fma(polynomial(Constants<T>::atan, square) * square, t, t);
  const P low = select(far, near + pi / 4, near);
  const P right = select(steep, pi / 2 - low, low);
  const auto ordinary =
      (0 < large) & (large < std::numeric_limits<T>::max() / 2) & (small == small);
  return except_where(
      !ordinary, times_sign(select(x < 0, pi - right, right), y),
      [](T a, T b) { return math::atan2(a, b); }, y, x);
}

/// C's `fmod`, where it `is_exact`. A fused multiply-add leaves the rest of a small quotient whole.
template <class T, class L>
struct Rest {
#if defined(__x86_64__)
  static constexpr bool can_be_exact = Real<T> && L::bytes >= 32;
#else
  static constexpr bool can_be_exact = Real<T>;
#endif

  Pack<T, L> value;
  Pack<bool, L> is_exact;
  Pack<bool, L> has_other_sign;  // than the divisor

  ETCH_INLINE Rest(const Pack<T, L>& x, const Pack<T, L>& y) {
    const Pack<T, L> quotient = abs(x / y);
    const Pack<T, L> rest = fma(-round(quotient), abs(y), abs(x));
    value = times_sign(select(rest < 0, rest + abs(y), abs(rest)), x);
    is_exact = (quotient < 1 / std::numeric_limits<T>::epsilon()) & (abs(y) < infinity<T>);
    has_other_sign = times_sign(value, y) < 0;
  }
};

template <class T, class L>
ETCH_INLINE Pack<T, L> remainder(const Pack<T, L>& x, const Pack<T, L>& y) {
  const auto scalar = [](T a, T b) { return math::remainder(a, b); };
  if constexpr (Rest<T, L>::can_be_exact) {
    const Rest<T, L> rest(x, y);
    return except_where(!rest.is_exact, select(rest.has_other_sign, rest.value + y, rest.value),
                        scalar, x, y);
  } else {
    return lane_by_lane(scalar, x, y);
  }
}

template <class T, class L>
ETCH_INLINE Pack<T, L> floor_divide(const Pack<T, L>& x, const Pack<T, L>& y) {
  using P = Pack<T, L>;
  const auto scalar = [](T a, T b) { return math::floor_divide(a, b); };
  if constexpr (Rest<T, L>::can_be_exact) {
    const Rest<T, L> rest(x, y);
    const P whole = round((x - rest.value) / y - select(rest.has_other_sign, P(1), P(0)));
    return except_where(!rest.is_exact, select(whole == 0, times_sign(P(0), x / y), whole), scalar,
                        x, y);
  } else {
    return lane_by_lane(scalar, x, y);
  }
}

}  // namespace etch::detail::math
