// The operators of run-time extents. They are found through `Derived`, and through the base class
// of `Runtime`.
#pragma once

#include <concepts>
#include <etch/detail/expression/written.hpp>

namespace etch::detail {

struct ExtentArithmetic {};

/// Stand-ins for the formulas in the operands' types, while their coefficients are worked out.
inline constexpr dsl::Dim first_operand = dsl::named(1);
inline constexpr dsl::Dim second_operand = dsl::named(2);

/// `result` as coefficients around `inner`, which stands for the formula `X`.
template <class X>
constexpr auto written_around(const dsl::Algebra& algebra, const dsl::Dim& result,
                              const dsl::Dim& inner) {
  const ExtentSpelling spelling = spelling_of(algebra, result);
  if ((spelling.names != inner.names && spelling.names != 0) || !spelling.numbers.fit())
    advice::this_formula_is_too_large_for_one_extent_so_wrap_its_parts_in_named();
  return static_cast<typename Derived<X>::Extent>(spelling.numbers.encode());
}

/// `(extent * factor + shift) / divisor`.
template <class E>
constexpr auto rescaled(E extent, Index factor, Index shift, Index divisor) {
  if (divisor < 1) advice::an_extent_is_divided_only_by_a_positive_int();
  dsl::Algebra algebra;
  const dsl::Dim own = coefficients_of(extent).around(algebra, first_operand);
  const dsl::Dim result = algebra.divide(own * dsl::fixed(factor) + dsl::fixed(shift), divisor);
  return written_around<InnerFormula<E>>(algebra, result, first_operand);
}

/// `a + Sign * b`, or with a `Sign` of 0, `a * b`.
template <int Sign, class A, class B>
constexpr auto combined(A a, B b) {
  using X = InnerFormula<A>;
  using Y = InnerFormula<B>;
  using Both = Meaning<std::conditional_t<Sign == 0, Times<X, Y>, Plus<X, Times<Int<Sign>, Y>>>>;
  if constexpr (!std::is_enum_v<A> && !std::is_enum_v<B>) {
    return extent_from<Both>();
  } else {
    constexpr bool alike = std::is_same_v<X, Y> && Sign != 0;
    dsl::Algebra algebra;
    const auto apply = [&](const dsl::Dim& x, const dsl::Dim& y) {
      return Sign == 0 ? algebra.multiply(x, y) : algebra.add(x, y * dsl::fixed(Sign));
    };
    const dsl::Dim x = coefficients_of(a).around(algebra, first_operand);
    const dsl::Dim y = coefficients_of(b).around(algebra, alike ? first_operand : second_operand);
    const dsl::Dim result = apply(x, y);
    const dsl::Dim inner = alike ? first_operand : apply(first_operand, second_operand);
    return written_around<std::conditional_t<alike, X, typename Simplified<Both>::Formula>>(
        algebra, result, inner);
  }
}

template <RuntimeExtent A, RuntimeExtent B>
constexpr auto operator+(A a, B b) {
  return combined<1>(a, b);
}

template <RuntimeExtent A, RuntimeExtent B>
constexpr auto operator-(A a, B b) {
  return combined<-1>(a, b);
}

template <RuntimeExtent A, RuntimeExtent B>
constexpr auto operator*(A a, B b) {
  return combined<0>(a, b);
}

/// The operators deduce this type too. With a plain `Index`, clang 19 would refuse them as
/// operators of two numbers when it considers them for `bfloat16 * float`.
template <class N>
concept WholeNumber =
    std::is_convertible_v<N, Index> && !std::floating_point<N> && !RuntimeExtent<N>;

template <RuntimeExtent E, WholeNumber N>
constexpr auto operator+(E extent, N shift) {
  return rescaled(extent, 1, shift, 1);
}

template <RuntimeExtent E, WholeNumber N>
constexpr auto operator+(N shift, E extent) {
  return rescaled(extent, 1, shift, 1);
}

template <RuntimeExtent E, WholeNumber N>
constexpr auto operator-(E extent, N shift) {
  return rescaled(extent, 1, -static_cast<Index>(shift), 1);
}

template <RuntimeExtent E, WholeNumber N>
constexpr auto operator-(N total, E extent) {
  return rescaled(extent, -1, total, 1);
}

template <RuntimeExtent E, WholeNumber N>
constexpr auto operator*(E extent, N factor) {
  return rescaled(extent, factor, 0, 1);
}

template <RuntimeExtent E, WholeNumber N>
constexpr auto operator*(N factor, E extent) {
  return rescaled(extent, factor, 0, 1);
}

template <RuntimeExtent E, WholeNumber N>
constexpr auto operator/(E extent, N divisor) {
  return rescaled(extent, 1, 0, divisor);
}

// A real would silently lose its fraction on the way to an `Index`.
template <RuntimeExtent E, std::floating_point Real>
void operator*(E extent, Real factor) = delete;  // multiply and divide by ints: extent * 3 / 2
template <RuntimeExtent E, std::floating_point Real>
void operator*(Real factor, E extent) = delete;  // multiply and divide by ints: extent * 3 / 2
template <RuntimeExtent E, std::floating_point Real>
void operator/(E extent, Real divisor) = delete;  // multiply and divide by ints: extent * 2 / 3

}  // namespace etch::detail
