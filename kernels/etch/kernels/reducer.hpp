#pragma once

#include <cstdint>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/math.hpp>
#include <limits>

namespace etch::detail {

/// How a fused kernel's output combines the values that share its position.
enum class Reducer : std::uint8_t { none, sum, product, max, min };

template <Reducer R, class V>
ETCH_KERNEL V combine(const V& a, const V& b) {
  if constexpr (R == Reducer::max) {
    return math::maximum(a, b);
  } else if constexpr (R == Reducer::min) {
    return math::minimum(a, b);
  } else if constexpr (std::is_integral_v<V>) {  // wraps around, as the packs do
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here.
    const auto x = static_cast<std::uint64_t>(a), y = static_cast<std::uint64_t>(b);
    return static_cast<V>(R == Reducer::sum ? x + y : x * y);
  } else if constexpr (R == Reducer::product) {
    return a * b;
  } else {
    return a + b;
  }
}

/// The value that changes no result.
template <Reducer R, class T>
constexpr T identity_of() {
  using Limits = std::numeric_limits<T>;
  if (R == Reducer::sum) return 0;
  if (R == Reducer::product) return 1;
  if constexpr (math::Real<T>) return R == Reducer::max ? -Limits::infinity() : Limits::infinity();
  return R == Reducer::max ? Limits::lowest() : Limits::max();
}

}  // namespace etch::detail
