// Ops that round numbers, or tell what kind they are. Their operands broadcast.
#pragma once

#include <etch/detail/expression/broadcast.hpp>
#include <etch/dsl/formulas/numbers.hpp>

namespace etch {

/// The greatest whole number that is not above x.
template <Expression X>
constexpr auto floor(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::floor, Domain::number, Same, Spec<X>>(), x);
}

/// The least whole number that is not below x.
template <Expression X>
constexpr auto ceil(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::ceil, Domain::number, Same, Spec<X>>(), x);
}

/// The nearest whole number, and from a half the even one.
template <Expression X>
constexpr auto round(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::round, Domain::number, Same, Spec<X>>(), x);
}

/// -1, 0 or 1. It is 0 for NaN.
template <Expression X>
constexpr auto sign(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::sign, Domain::number, Same, Spec<X>>(), x);
}

/// The quotient, rounded down. Dividing an integer by 0 throws.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto floor_divide(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::floor_divide, Domain::number, Same, Spec<A>, Spec<B>>(), a, b);
}

/// What `floor_divide` leaves. It has the sign of `b`, as in Python.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto remainder(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::remainder, Domain::number, Same, Spec<A>, Spec<B>>(), a, b);
}

/// Whether each element is NaN.
template <Expression X>
constexpr auto isnan(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::is_nan, Domain::any, bool, Spec<X>>(), x);
}

/// Whether each element is an infinity.
template <Expression X>
constexpr auto isinf(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::is_infinite, Domain::any, bool, Spec<X>>(), x);
}

}  // namespace etch
