// Ops that cut, stretch, repeat, rotate or mask a tensor.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/arranging.hpp>
#include <tuple>

namespace etch {
namespace detail {

template <class X, auto... To>
constexpr auto check_expand() {
  using Rule = Infer<dsl::expand_rule, ShapeOf<X>, ExtentArguments<To...>>;
  constexpr bool spelled = ExtentArguments<To...>::valid && Rule::avoids(ShapeError::option_value);
  static_assert(spelled, "expand: it takes up to 8 extents, and -1 keeps one of the input's");
  static_assert(Rule::avoids(ShapeError::rank), "expand: it needs an extent for each axis");
  static_assert(Rule::avoids(ShapeError::broadcast), "expand: only a static extent of 1 stretches");
  return CheckedLike<X, ResultShape<Rule>, dsl::expand, ResultShape<Rule>>{};
}

template <class X, auto... Counts>
constexpr auto check_repeat() {
  using Given = ExtentArguments<Counts...>;
  using Rule = Infer<dsl::repeat_rule, ShapeOf<X>, Given>;
  constexpr bool fits = Given::valid && Rule::outcome.error == ShapeError::none;
  static_assert(fits, "repeat: it takes a count from 0 up for each axis, and at most 7");
  return CheckedLike<X, ResultShape<Rule>, dsl::repeat, Given>{};
}

template <class X, int Axis, int Shift>
constexpr auto check_roll() {
  using Rule = Infer<dsl::roll_rule, ShapeOf<X>, Ints<Axis, Shift>>;
  static_assert(Rule::avoids(ShapeError::axis), "roll: the axis is out of range");
  return CheckedLike<X, ResultShape<Rule>, dsl::roll, Ints<Axis, Shift>>{};
}

template <class X, bool Lower, int Diagonal>
constexpr auto check_triangle() {
  using Rule = Infer<dsl::matrices_rule, ShapeOf<X>>;
  static_assert(Rule::avoids(ShapeError::rank), "tril and triu: they need at least two axes");
  return CheckedForAnyExtents<X, ResultShape<Rule>, dsl::triangle<Lower>, Ints<Diagonal>>{};
}

template <class X, int Factor>
constexpr auto check_pixel_shuffle() {
  using Rule = Infer<dsl::pixel_shuffle_rule, ShapeOf<X>, Ints<Factor>>;
  static_assert(
      Rule::avoids(ShapeError::rank),
      "pixel_shuffle: it needs an input [..., channels, height, width] of at most 6 axes");
  static_assert(Rule::avoids(ShapeError::option_value), "pixel_shuffle: the factor starts at 1");
  static_assert(Rule::avoids(ShapeError::channels),
                "pixel_shuffle: the square of the factor does not divide the channels");
  return CheckedLike<X, ResultShape<Rule>, dsl::pixel_shuffle, Ints<Factor>, ResultShape<Rule>>{};
}

template <int Axis, auto... Sizes>
struct SplitCut : Parameter {
  using Formulas = FormulasOf<Sizes...>;
  static constexpr dsl::Dim sizes[] = {dim_of<Sizes>()..., dsl::fixed(0)};
  static constexpr dsl::Cut value{Axis, sizeof...(Sizes), true, sizes};
};

template <int Axis, int Count>
struct ChunkCut : Parameter {
  static constexpr dsl::Cut value{Axis, Count, false, nullptr};
};

template <class X, class Given>
constexpr auto check_cut() {
  using Rule = Infer<dsl::cut_rule, ShapeOf<X>, Given>;
  static_assert(Rule::avoids(ShapeError::axis), "split and chunk: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::option_value),
                "split and chunk: there must be a part, and none may have a negative extent");
  static_assert(Rule::avoids(ShapeError::mismatch), "split: the sizes do not add up to the axis");
  return ResultShape<Rule>{};
}

template <class Given, class Shape, class X, int... K>
constexpr auto parts_of(Shape /*checked*/, const X& x, std::integer_sequence<int, K...> /*parts*/) {
  return std::tuple{
      eval(make(CheckedLike<X, ResultShape<Infer<dsl::part_rule, Shape, Given, Ints<K>>>,
                            dsl::part_of, Given, Ints<K>>{},
                x))...};
}

}  // namespace detail

/// A tuple of the parts of an axis that have these extents, which add up to its own.
template <int Axis, auto... Sizes, Expression X>
constexpr auto split(const X& x) {
  using namespace detail;
  using Given = SplitCut<Axis, Sizes...>;
  return parts_of<Given>(check_cut<Spec<X>, Given>(), eval(x),
                         std::make_integer_sequence<int, sizeof...(Sizes)>{});
}

/// A tuple of `Count` parts of an axis. Each has its extent over `Count`, rounded up, and the last
/// has what is left. Throws if a run-time extent leaves it less than nothing.
template <int Axis, int Count, Expression X>
constexpr auto chunk(const X& x) {
  using namespace detail;
  using Given = ChunkCut<Axis, Count>;
  return parts_of<Given>(check_cut<Spec<X>, Given>(), eval(x),
                         std::make_integer_sequence<int, (Count > 0 ? Count : 0)>{});
}

/// Stretches axes of extent 1, and adds new ones in front. -1 keeps an extent.
template <auto... Extents, Expression X>
constexpr auto expand(const X& x) {
  return detail::make(detail::check_expand<detail::Spec<X>, Extents...>(), x);
}

/// Tiles `x` so many times along each axis. Further counts in front add axes.
template <auto... Counts, Expression X>
constexpr auto repeat(const X& x) {
  return detail::make(detail::check_repeat<detail::Spec<X>, Counts...>(), x);
}

/// Moves the elements along an axis by `Shift` places. Those that leave one end enter at the other.
template <int Axis, int Shift, Expression X>
constexpr auto roll(const X& x) {
  return detail::make(detail::check_roll<detail::Spec<X>, Axis, Shift>(), x);
}

/// Each matrix with zeros above a diagonal. That is the main one, or one so far above it.
template <int Diagonal = 0, Expression X>
constexpr auto tril(const X& x) {
  return detail::make(detail::check_triangle<detail::Spec<X>, true, Diagonal>(), x);
}

/// Each matrix with zeros below a diagonal.
template <int Diagonal = 0, Expression X>
constexpr auto triu(const X& x) {
  return detail::make(detail::check_triangle<detail::Spec<X>, false, Diagonal>(), x);
}

/// [..., channels * Factor^2, height, width] to [..., channels, height * Factor, width * Factor].
template <int Factor, Expression X>
constexpr auto pixel_shuffle(const X& x) {
  return detail::make(detail::check_pixel_shuffle<detail::Spec<X>, Factor>(), x);
}

}  // namespace etch
