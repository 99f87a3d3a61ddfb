// Ops along axes. A reduction takes its axes as template arguments, negative ones from the end and
// none for all, and then perhaps `keep_dims`.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/statistics.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

using dsl::Statistic;

template <class T>
using SumElement = std::conditional_t<RealElement<T>, T, std::int64_t>;

constexpr auto statistic_rule(Statistic kind) {
  if (kind == Statistic::var) return dsl::variance_rule;
  if (kind >= Statistic::argmax) return dsl::argmax_rule;
  return kind == Statistic::amax || kind == Statistic::amin ? dsl::extremum_rule
                                                            : dsl::reduction_rule;
}

template <Statistic Op, class X, auto... Arguments>
constexpr auto check_reduction() {
  using T = typename X::Element;
  constexpr bool real = Op == Statistic::mean || Op == Statistic::var || Op == Statistic::logsumexp;
  using Types = decltype(check_elements<real ? Domain::real : Domain::any, X>());
  using Axes = AxisSettings<Arguments...>;
  using Rule = Infer<statistic_rule(Op), ShapeOf<X>, Axes>;
  static_assert(Rule::avoids(ShapeError::axis), "etch: the reduction's axis is out of range");
  static_assert(Rule::avoids(ShapeError::repeated_axis), "etch: the reduction names an axis twice");
  static_assert(Rule::avoids(ShapeError::empty), "etch: an axis without elements has no extreme");
  static_assert(Rule::avoids(ShapeError::option),
                "etch: a reduction takes axes (one for argmax and argmin), keep_dims, and for var "
                "correction");
  constexpr bool tests = Op == Statistic::any || Op == Statistic::all;
  using Value = std::conditional_t<Op == Statistic::sum || Op == Statistic::prod, SumElement<T>, T>;
  using Result = std::conditional_t<(Op >= Statistic::argmax), std::int64_t,
                                    std::conditional_t<tests, bool, Value>>;
  using Shape = ResultShape<Rule, Types>;
  // An extreme's error would list the names that stand for static extents.
  using Function =
      std::conditional_t<real || tests || Op == Statistic::sum,
                         AnyExtents<dsl::statistic<Op>, Axes>, Formula<dsl::statistic<Op>, Axes>>;
  return Checked<Function, T, Result, Shape>{};
}

/// For ops that keep the shape.
template <auto Op, Domain Takes, class Result, class X, int... Axes>
constexpr auto check_axes() {
  using Types = decltype(check_elements<Takes, X>());
  using Rule = Infer<dsl::along_axes_rule, ShapeOf<X>, Ints<Axes...>>;
  static_assert(Rule::avoids(ShapeError::axis), "etch: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::repeated_axis), "etch: an axis is named twice");
  return Checked<AnyExtents<Op, Ints<Axes...>>, Result, Result, ResultShape<Rule, Types>>{};
}

}  // namespace detail

/// The total. Integers and bools give int64.
template <auto... Axes, Expression X>
constexpr auto sum(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::sum, Spec<X>, Axes...>(), x);
}

/// The product. Integers and bools give int64. Along a run-time extent it is a loop of one kernel a
/// step.
template <auto... Axes, Expression X>
constexpr auto prod(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::prod, Spec<X>, Axes...>(), x);
}

/// Whether any element is not 0.
template <auto... Axes, Expression X>
constexpr auto any(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::any, Spec<X>, Axes...>(), x);
}

/// Whether no element is 0.
template <auto... Axes, Expression X>
constexpr auto all(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::all, Spec<X>, Axes...>(), x);
}

/// The average.
template <auto... Axes, Expression X>
constexpr auto mean(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::mean, Spec<X>, Axes...>(), x);
}

/// The largest element, or NaN if there is one. Ties share the derivative.
template <auto... Axes, Expression X>
constexpr auto amax(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::amax, Spec<X>, Axes...>(), x);
}

/// The smallest element, or NaN if there is one. Ties share the derivative.
template <auto... Axes, Expression X>
constexpr auto amin(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::amin, Spec<X>, Axes...>(), x);
}

/// The variance. It also takes `correction<N>`.
template <auto... Axes, Expression X>
constexpr auto var(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::var, Spec<X>, Axes...>(), x);
}

/// log(sum(exp(x))), without overflow.
template <auto... Axes, Expression X>
constexpr auto logsumexp(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::logsumexp, Spec<X>, Axes...>(), x);
}

/// The position of the first maximum along one axis, or among all elements.
template <auto... Axes, Expression X>
constexpr auto argmax(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::argmax, Spec<X>, Axes...>(), x);
}

/// The position of the first minimum along one axis, or among all elements.
template <auto... Axes, Expression X>
constexpr auto argmin(const X& x) {
  using namespace detail;
  return make(check_reduction<Statistic::argmin, Spec<X>, Axes...>(), x);
}

/// Running totals along an axis. Integers and bools give int64.
template <int Axis, Expression X>
constexpr auto cumsum(const X& x) {
  using namespace detail;
  using Result = SumElement<typename X::Element>;
  return make(check_axes<dsl::cumulative_sum, Domain::any, Result, Spec<X>, Axis>(), x);
}

/// Normalises the scores along an axis to probabilities.
template <int Axis = -1, Expression X>
constexpr auto softmax(const X& x) {
  using namespace detail;
  return make(check_axes<dsl::softmax, Domain::real, typename X::Element, Spec<X>, Axis>(), x);
}

/// Normalises the scores along an axis to log-probabilities.
template <int Axis = -1, Expression X>
constexpr auto log_softmax(const X& x) {
  using namespace detail;
  return make(check_axes<dsl::log_softmax, Domain::real, typename X::Element, Spec<X>, Axis>(), x);
}

}  // namespace etch
