// Gives a plain number the element type of a tensor.
#pragma once

#include <etch/kernels/dtype.hpp>
#include <limits>

namespace etch::detail {

template <class T>
concept PlainNumeric = std::is_arithmetic_v<T> || Real16<T>;

/// Throws an error that quotes the number. A `long double` holds every 64-bit integer.
[[noreturn]] void refuse_number(long double number, DType type);

/// It is not constexpr, so under `jit` the compiler quotes its name. That also keeps `long double`
/// out of constexpr functions, where nvcc warns of it.
template <class Number>
[[noreturn]] void the_number_does_not_fit_the_element_type(Number number, DType type) {
  refuse_number(static_cast<long double>(number), type);
}

/// Whether the integer type or bool `T` holds the number exactly.
template <class T, class Number>
constexpr bool holds_exactly(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    // A real outside the range may not be cast. Both bounds are 0 or powers of two, so exact.
    using Limits = std::numeric_limits<T>;
    const auto lowest = static_cast<Number>(Limits::lowest());
    const auto past_max = static_cast<Number>(std::uint64_t{1} << (Limits::digits - 1)) * 2;
    if (!(number >= lowest && number < past_max)) return false;
  }
  const auto held = static_cast<T>(number);
  return static_cast<Number>(held) == number && (held > T{}) == (number > Number{});
}

/// Reals round. Integers and bools must hold the number exactly, where a cast would wrap or cut it.
template <class T, class Number>
constexpr T number_as(Number number) {
  if constexpr (Real16<Number> && !std::is_same_v<T, Number>) {
    return number_as<T>(static_cast<float>(number));
  } else if constexpr (std::is_arithmetic_v<Number> && std::is_integral_v<T> &&
                       !std::is_same_v<T, Number>) {
    if (!holds_exactly<T>(number)) the_number_does_not_fit_the_element_type(number, dtype_of<T>);
    return static_cast<T>(number);
  } else {
    return static_cast<T>(number);
  }
}

}  // namespace etch::detail
