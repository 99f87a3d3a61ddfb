// The operators. Operands broadcast as in NumPy, and a plain number takes the tensor's type.
#pragma once

#include <etch/detail/expression/broadcast.hpp>
#include <etch/detail/trace/marks.hpp>

namespace etch {

/// The sum.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator+(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::binary<dsl::Add>, Domain::number, Same, Spec<A>, Spec<B>>(), a,
              b);
}

template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator-(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::binary<dsl::Sub>, Domain::number, Same, Spec<A>, Spec<B>>(), a,
              b);
}

/// The product, element by element.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator*(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::multiply, Domain::number, Same, Spec<A>, Spec<B>>(), a, b);
}

/// True division, so only of reals.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator/(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::binary<dsl::Div>, Domain::real, Same, Spec<A>, Spec<B>>(), a, b);
}

/// The comparisons give bool tensors.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator<(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::less, Domain::number, bool, Spec<A>, Spec<B>>(), a, b);
}

template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator<=(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::less_equal, Domain::number, bool, Spec<A>, Spec<B>>(), a, b);
}

template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator>(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::greater, Domain::number, bool, Spec<A>, Spec<B>>(), a, b);
}

template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator>=(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::greater_equal, Domain::number, bool, Spec<A>, Spec<B>>(), a, b);
}

template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator==(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::equal, Domain::any, bool, Spec<A>, Spec<B>>(), a, b);
}

template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator!=(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::not_equal, Domain::any, bool, Spec<A>, Spec<B>>(), a, b);
}

/// And, or and not, of bool tensors.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator&(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::binary<dsl::And>, Domain::boolean, Same, Spec<A>, Spec<B>>(), a,
              b);
}

template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto operator|(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::binary<dsl::Or>, Domain::boolean, Same, Spec<A>, Spec<B>>(), a,
              b);
}

template <Expression X>
constexpr auto operator!(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Not>, Domain::boolean, Same, Spec<X>>(), x);
}

template <Expression X>
constexpr auto operator-(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Neg>, Domain::number, Same, Spec<X>>(), x);
}

// `x op= y` is `x = x op y`, on an lvalue. A gradient that `grad` has marked as unreached stays so
// when it is scaled, or when another such one is added.
template <Expression X, detail::Operand Y>
constexpr X& operator+=(X& x, const Y& y) {
  const detail::dsl::Mark mark = detail::mark_of_sum(x, y);
  return detail::with_mark(x = x + y, mark);
}
template <Expression X, detail::Operand Y>
constexpr X& operator-=(X& x, const Y& y) {
  const detail::dsl::Mark mark = detail::mark_of_sum(x, y);
  return detail::with_mark(x = x - y, mark);
}
template <Expression X, detail::Operand Y>
constexpr X& operator*=(X& x, const Y& y) {
  const detail::dsl::Mark mark = detail::mark_of(x);
  return detail::with_mark(x = x * y, mark);
}
template <Expression X, detail::Operand Y>
constexpr X& operator/=(X& x, const Y& y) {
  const detail::dsl::Mark mark = detail::mark_of(x);
  return detail::with_mark(x = x / y, mark);
}

}  // namespace etch
