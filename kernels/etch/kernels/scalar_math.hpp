// The maths functions on one element. pack_math.hpp has the same names for packs.
#pragma once

#include <cmath>
#include <etch/kernels/config.hpp>
#include <etch/kernels/real16.hpp>
#include <type_traits>

namespace etch::detail::math {

template <class T>
concept Real = std::is_floating_point_v<T>;

template <class To, class From>
  requires(std::is_arithmetic_v<From> || Real16<From>)
ETCH_KERNEL To convert(From x) {
  return static_cast<To>(x);
}

template <class T>
ETCH_KERNEL T select(bool mask, T a, T b) {
  return mask ? a : b;
}

template <class T>
  requires std::is_arithmetic_v<T>
ETCH_KERNEL T abs(T x) {
  return static_cast<T>(std::abs(x));
}

// clang-format off
template <Real T> ETCH_KERNEL T sqrt(T x) { return std::sqrt(x); }
template <Real T> ETCH_KERNEL T exp(T x) { return std::exp(x); }
template <Real T> ETCH_KERNEL T sigmoid(T x) { return 1 / (1 + std::exp(-x)); }
template <Real T> ETCH_KERNEL T log(T x) { return std::log(x); }
template <Real T> ETCH_KERNEL T log1p(T x) { return std::log1p(x); }
template <Real T> ETCH_KERNEL T pow(T x, T y) { return std::pow(x, y); }
template <Real T> ETCH_KERNEL T sin(T x) { return std::sin(x); }
template <Real T> ETCH_KERNEL T cos(T x) { return std::cos(x); }
template <Real T> ETCH_KERNEL T tanh(T x) { return std::tanh(x); }
template <Real T> ETCH_KERNEL T erf(T x) { return std::erf(x); }
// clang-format on

}  // namespace etch::detail::math
