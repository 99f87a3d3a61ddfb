// Gives a plain number the element type of a tensor.
#pragma once

#include <etch/kernels/dtype.hpp>
#include <limits>

namespace etch::detail {

/// Throws. It is not constexpr, so under `jit` the compiler quotes its name.
[[noreturn]] void the_number_does_not_fit_the_element_type(long double number, DType type);

/// Reals round. Integers and bools must hold the number exactly, where a cast would wrap or cut it.
template <class T, class Number>
constexpr T number_as(Number number) {
  if constexpr (std::is_arithmetic_v<Number> && std::is_integral_v<T> &&
                !std::is_same_v<T, Number>) {
    using Limits = std::numeric_limits<T>;
    const auto exact = static_cast<long double>(number);  // it holds every 64-bit integer
    if (!(exact >= Limits::lowest() && exact <= Limits::max()) || static_cast<T>(number) != exact)
      the_number_does_not_fit_the_element_type(exact, dtype_of<T>);
  }
  return static_cast<T>(number);
}

}  // namespace etch::detail
