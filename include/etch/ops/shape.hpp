// Ops that move elements without changing them.
#pragma once

#include <etch/ops/reduce.hpp>

namespace etch {

namespace detail {

template <class X, auto... To>
constexpr auto check_reshape() {
  using Target = ExtentArguments<To...>;
  constexpr bool spelled = Target::valid;
  static_assert(spelled, "reshape: it takes up to 8 extents, each an int or a run-time one");

  using Rule = Infer<dsl::reshape_rule, ShapeOf<X>, Target>;
  static_assert(Rule::avoids(ShapeError::mismatch),
                "reshape: the numbers of elements differ; if they do not at run time, use "
                "same_extents first");
  static_assert(Rule::avoids(ShapeError::option_value),
                "reshape: only one extent may be negative, as -1");
  return CheckedLike<X, ResultShape<Rule>, dsl::reshape, ResultShape<Rule>>{};
}

template <class X, int First, int Last>
constexpr auto check_flatten() {
  using Rule = Infer<dsl::flatten_rule, ShapeOf<X>, Ints<First, Last>>;
  static_assert(Rule::avoids(ShapeError::axis),
                "flatten: the axes are out of range or out of order");
  return CheckedLike<X, ResultShape<Rule>, dsl::reshape, ResultShape<Rule>>{};
}

template <class X, int Axis, auto... Parts>
constexpr auto check_unflatten() {
  using Split = ExtentArguments<Parts...>;
  constexpr bool spelled = Split::valid;
  static_assert(spelled,
                "unflatten: it takes an axis and then extents, each an int or a run-time one");

  using Rule = Infer<dsl::unflatten_rule, ShapeOf<X>, Ints<Axis>, Split>;
  static_assert(Rule::avoids(ShapeError::axis), "unflatten: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::rank),
                "unflatten: the result would have more than 8 axes");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "unflatten: the extents do not multiply to the axis");
  return CheckedLike<X, ResultShape<Rule>, dsl::reshape, ResultShape<Rule>>{};
}

template <class X, int Axis>
constexpr auto check_unsqueeze() {
  using Rule = Infer<dsl::unsqueeze_rule, ShapeOf<X>, Ints<Axis>>;
  static_assert(Rule::avoids(ShapeError::axis), "unsqueeze: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::rank),
                "unsqueeze: the result would have more than 8 axes");
  return CheckedLike<X, ResultShape<Rule>, dsl::reshape, ResultShape<Rule>>{};
}

template <class X, int Axis>
constexpr auto check_squeeze() {
  using Rule = Infer<dsl::squeeze_rule, ShapeOf<X>, Ints<Axis>>;
  static_assert(Rule::avoids(ShapeError::axis), "squeeze: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::mismatch), "squeeze: the axis does not have the extent 1");
  return CheckedLike<X, ResultShape<Rule>, dsl::reshape, ResultShape<Rule>>{};
}

template <class X, int... Axes>
constexpr auto check_permute() {
  using Rule = Infer<dsl::permute_rule, ShapeOf<X>, Ints<Axes...>>;
  static_assert(Rule::avoids(ShapeError::rank), "permute: it needs one number for each axis");
  static_assert(Rule::avoids(ShapeError::axis), "permute: an axis is out of range");
  static_assert(Rule::avoids(ShapeError::repeated_axis), "permute: an axis is named twice");
  return CheckedLike<X, ResultShape<Rule>, dsl::permute, Ints<Axes...>>{};
}

template <class X, int First, int Second>
constexpr auto check_transpose() {
  using Rule = Infer<dsl::transpose_rule, ShapeOf<X>, Ints<First, Second>>;
  static_assert(Rule::avoids(ShapeError::axis), "transpose: an axis is out of range");
  return CheckedLike<X, ResultShape<Rule>, dsl::transpose, Ints<First, Second>>{};
}

template <class X, int Axis, auto Start, auto Stop, int Step>
constexpr auto check_slice() {
  using Bounds = ExtentArguments<Start, Stop>;
  using Rule = Infer<dsl::slice_rule, ShapeOf<X>, Ints<Axis, Step>, Bounds>;
  constexpr bool spelled = Bounds::valid;
  static_assert(spelled, "slice: the start and the stop are ints or run-time extents");
  static_assert(Rule::avoids(ShapeError::axis), "slice: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::option_value), "slice: the step is 0");
  return CheckedLike<X, ResultShape<Rule>, dsl::slice, Ints<Axis, Step>, Bounds>{};
}

template <class... Shapes>
constexpr dsl::Outcome concat_rule(dsl::Algebra& algebra, const dsl::Numbers& axis,
                                   const Shapes&... parts) {
  const dsl::Shape list[] = {parts...};
  return dsl::concat_rule(algebra, axis, list, sizeof...(parts));
}

template <int Axis>
struct Concatenate {
  static constexpr bool takes_any_extents = false;

  template <std::size_t... K>
  static constexpr dsl::Value call(const dsl::Value* parts, std::index_sequence<K...> /*k*/) {
    return dsl::concat(Ints<Axis>::value, parts, sizeof...(K));
  }
};

template <int Axis, class... Tensors>
constexpr auto check_concat() {
  using T = CommonElement<Tensors...>;
  using Types = decltype(check_elements<Domain::any, Tensors...>());
  using Rule =
      Infer<concat_rule<decltype(ShapeOf<Tensors>::value)...>, Ints<Axis>, ShapeOf<Tensors>...>;
  static_assert(Rule::avoids(ShapeError::axis), "concat: the axis is out of range");
  static_assert(
      Rule::avoids(ShapeError::mismatch),
      "concat: the shapes differ along another axis; if they do not at run time, use same_extents");
  return Checked<Concatenate<Axis>, T, T, ResultShape<Rule, Types>>{};
}

template <int Axis, class... Shapes>
constexpr dsl::Outcome stack_rule(const dsl::Shape& first, const Shapes&... rest) {
  if (((first != rest) || ...)) return dsl::refuse(ShapeError::mismatch);
  dsl::Outcome result = dsl::unsqueeze_rule(first, Ints<Axis>::value);
  if (result.error != ShapeError::none) return result;
  result.shape.dims[dsl::axis_of(result.shape.rank, Axis)] = dsl::fixed(sizeof...(rest) + 1);
  return result;
}

template <int Axis>
struct Stack {
  static constexpr bool takes_any_extents = false;

  template <std::size_t... K>
  static constexpr dsl::Value call(const dsl::Value* parts, std::index_sequence<K...> /*k*/) {
    const dsl::Shape layer = dsl::unsqueeze_rule(parts[0].shape(), Ints<Axis>::value).shape;
    const dsl::Value layers[] = {dsl::reshape(parts[K], layer)...};
    return dsl::concat(Ints<Axis>::value, layers, sizeof...(K));
  }
};

template <int Axis, class First, class... Rest>
constexpr auto check_stack() {
  using T = typename First::Element;
  using Types = decltype(check_elements<Domain::any, First, Rest...>());
  using Rule =
      Infer<stack_rule<Axis, decltype(ShapeOf<Rest>::value)...>, ShapeOf<First>, ShapeOf<Rest>...>;
  static_assert(Rule::avoids(ShapeError::axis), "stack: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::rank), "stack: the result would have more than 8 axes");
  static_assert(Rule::avoids(ShapeError::mismatch), "stack: the shapes differ");
  return Checked<Stack<Axis>, T, T, ResultShape<Rule, Types>>{};
}

}  // namespace detail

/// The same elements in row-major order, with other extents. One may be -1, for the rest.
template <auto... Extents, Expression X>
constexpr auto reshape(const X& x) {
  return detail::make(detail::check_reshape<detail::Spec<X>, Extents...>(), x);
}

/// Joins the axes from `First` to `Last` into one.
template <int First = 0, int Last = -1, Expression X>
constexpr auto flatten(const X& x) {
  return detail::make(detail::check_flatten<detail::Spec<X>, First, Last>(), x);
}

/// Splits one axis into several. One of their extents may be -1, for the rest.
template <int Axis, auto... Extents, Expression X>
constexpr auto unflatten(const X& x) {
  return detail::make(detail::check_unflatten<detail::Spec<X>, Axis, Extents...>(), x);
}

/// Adds an axis of extent 1, which is axis `Axis` of the result.
template <int Axis, Expression X>
constexpr auto unsqueeze(const X& x) {
  return detail::make(detail::check_unsqueeze<detail::Spec<X>, Axis>(), x);
}

/// Drops an axis of extent 1.
template <int Axis, Expression X>
constexpr auto squeeze(const X& x) {
  return detail::make(detail::check_squeeze<detail::Spec<X>, Axis>(), x);
}

/// Axis `i` of the result is axis `Axes[i]` of `x`.
template <int... Axes, Expression X>
constexpr auto permute(const X& x) {
  return detail::make(detail::check_permute<detail::Spec<X>, Axes...>(), x);
}

/// Swaps two axes, by default the last two.
template <int First = -2, int Second = -1, Expression X>
constexpr auto transpose(const X& x) {
  return detail::make(detail::check_transpose<detail::Spec<X>, First, Second>(), x);
}

/// As the `Stop` of a slice: up to and including the last cell in the direction of the step.
inline constexpr int to_end = detail::dsl::slice_end;

/// Python's `x[Start:Stop:Step]` along one axis. Where the axis or a bound is a run-time extent,
/// the cells must be in range.
template <int Axis, auto Start, auto Stop = to_end, int Step = 1, Expression X>
constexpr auto slice(const X& x) {
  return detail::make(detail::check_slice<detail::Spec<X>, Axis, Start, Stop, Step>(), x);
}

/// Reverses the order along each of the axes.
template <int... Axes, Expression X>
constexpr auto flip(const X& x) {
  using namespace detail;
  return make(check_axes<dsl::flip, Domain::any, typename X::Element, Spec<X>, Axes...>(), x);
}

/// Joins tensors along an axis.
template <int Axis = 0, Expression X, Expression... Rest>
constexpr auto concat(const X& first, const Rest&... rest) {
  using namespace detail;
  return make(check_concat<Axis, Spec<X>, Spec<Rest>...>(), first, rest...);
}

/// Joins tensors of one shape along a new axis.
template <int Axis = 0, Expression X, Expression... Rest>
constexpr auto stack(const X& first, const Rest&... rest) {
  using namespace detail;
  return make(check_stack<Axis, Spec<X>, Spec<Rest>...>(), first, rest...);
}

}  // namespace etch
