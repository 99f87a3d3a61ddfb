// Ops that put the elements along an axis in order. Each gives a pair of tensors: the values, and
// their positions as int64. Equal elements keep their order, and NaN is greater than all others.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

template <class X, class Shape, int Axis, bool Descending>
using CheckedPositions = Checked<Formula<dsl::sorted_positions<Descending>, Ints<Axis>, Shape>,
                                 typename X::Element, std::int64_t, Shape>;

template <class X, int Axis, class... Options>
constexpr auto check_sort() {
  using Given = SettingsOf<Options...>;
  using Rule = Infer<dsl::sort_rule, ShapeOf<X>, Ints<Axis>, Given>;
  static_assert(Rule::avoids(ShapeError::axis), "sort: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::option), "sort: its only option is Descending");
  return CheckedPositions<X, ResultShape<Rule>, Axis, Given::value.has(option::descending)>{};
}

template <class X, auto K, int Axis, class... Options>
constexpr auto check_topk() {
  using Given = SettingsOf<Options...>;
  using Rule = Infer<dsl::topk_rule, ShapeOf<X>, Ints<Axis>, ExtentArguments<K>, Given>;
  static_assert(Rule::avoids(ShapeError::axis), "topk: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::option), "topk: its only option is Smallest");
  static_assert(Rule::avoids(ShapeError::option_value),
                "topk: k must be from 0 to the extent of the axis");
  return CheckedPositions<X, ResultShape<Rule>, Axis, !Given::value.has(option::smallest)>{};
}

template <int Axis, class Check, class X>
constexpr auto values_and_positions(Check checked, const X& x) {
  const auto positions = eval(make(checked, x));
  using Values = CheckedLike<X, ShapeOf<decltype(eval(positions))>, dsl::values_at, Ints<Axis>>;
  return std::pair{eval(make(Values{}, x, positions)), positions};
}

}  // namespace detail

/// From the least to the greatest, or the reverse with `Descending`.
template <int Axis = -1, class... Options, Expression X>
constexpr auto sort(const X& x) {
  using namespace detail;
  return values_and_positions<Axis>(check_sort<Spec<X>, Axis, Options...>(), eval(x));
}

/// The positions that `sort` gives, as a lazy expression.
template <int Axis = -1, class... Options, Expression X>
constexpr auto argsort(const X& x) {
  return detail::make(detail::check_sort<detail::Spec<X>, Axis, Options...>(), x);
}

/// The `K` greatest elements, from the greatest down. With `Smallest`, the least from the least up.
/// Throws if a run-time extent of the axis is less than `K`.
template <auto K, int Axis = -1, class... Options, Expression X>
constexpr auto topk(const X& x) {
  using namespace detail;
  return values_and_positions<Axis>(check_topk<Spec<X>, K, Axis, Options...>(), eval(x));
}

}  // namespace etch
