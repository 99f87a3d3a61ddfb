// Slices whose start is a `Scalar<int64_t>`. One that does not lie within its axis throws.
#pragma once

#include <etch/detail/expression/make.hpp>

namespace etch {

namespace detail {

template <int Axis, auto Extent, class X, class Start>
constexpr auto check_narrow() {
  using Types = decltype(check_elements<Domain::index, Start>());
  using Rule =
      Infer<dsl::narrow_rule, ShapeOf<X>, ShapeOf<Start>, Ints<Axis>, ExtentArguments<Extent>>;
  static_assert(Rule::avoids(ShapeError::axis), "narrow: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::rank), "narrow: the start is a Scalar<std::int64_t>");
  static_assert(Rule::avoids(ShapeError::window),
                "narrow: the extent is from 0 to that of the axis");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<X, Shape, dsl::narrow_at, Ints<Axis>, Shape>{};
}

template <dsl::IndexRole Role, int Axis, class X, class Values, class Start>
constexpr auto check_update_slice() {
  using Place = decltype(check_elements<Domain::index, Start>());
  using Types =
      decltype(check_elements<Domain::any, X, std::conditional_t<Place::value, Values, X>>());
  using Rule =
      Infer<dsl::update_slice_rule, ShapeOf<X>, ShapeOf<Values>, ShapeOf<Start>, Ints<Axis>>;
  static_assert(Rule::avoids(ShapeError::axis), "update_slice: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::rank),
                "update_slice: the start is a Scalar<std::int64_t>");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "update_slice: off the axis, the values need the extents of the input");
  static_assert(Rule::avoids(ShapeError::window),
                "update_slice: the values are longer than the axis");
  return CheckedLike<X, ResultShape<Rule, Place, Types>, dsl::update_slice<Role>, Ints<Axis>>{};
}

/// A start as a tensor; it may be given as a plain integer.
template <class Start>
constexpr decltype(auto) as_start(const Start& start) {
  if constexpr (Expression<Start>) {
    return start;
  } else {
    return Scalar<std::int64_t>(start);
  }
}

template <class Start>
using StartSpec = std::conditional_t<Expression<Start>, Spec<Start>, Scalar<std::int64_t>>;

/// 16-bit values are rounded first, so that the whole tensor need not be widened to meet them.
template <class Values>
constexpr decltype(auto) as_stored(const Values& values) {
  if constexpr (Real16<typename Values::Element>) {
    return eval(values);
  } else {
    return values;
  }
}

}  // namespace detail

/// `Extent` positions of an axis, from `start` on.
template <int Axis, auto Extent, Expression X, detail::Operand Start>
constexpr auto narrow(const X& x, const Start& start) {
  using namespace detail;
  return make(check_narrow<Axis, Extent, Spec<X>, StartSpec<Start>>(), x, as_start(start));
}

/// `x`, with `values` in the positions of an axis from `start` on. Under `jit`,
/// `x = update_slice<Axis>(x, ...)` touches only those.
template <int Axis, Expression X, Expression Values, detail::Operand Start>
constexpr auto update_slice(const X& x, const Values& values, const Start& start) {
  using namespace detail;
  return make(check_update_slice<dsl::IndexRole::slice_start, Axis, Spec<X>, Spec<Values>,
                                 StartSpec<Start>>(),
              x, as_stored(values), as_start(start));
}

}  // namespace etch
