// Ops that rearrange the cells of images and signals: unfold and fold, resampling and padding.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/interpolate.hpp>
#include <etch/dsl/formulas/padding.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

template <class Input, class... Options>
constexpr auto check_unfold() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule = Infer<dsl::unfold_rule, ShapeOf<Input>, SettingsOf<Options...>>;
  static_assert(
      Rule::avoids(ShapeError::option),
      "unfold: it takes a kernel, Stride, Dilation and conv's padding options, each once");
  static_assert(Rule::avoids(ShapeError::option_length),
                "unfold: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(ShapeError::option_value),
                "unfold: kernel, stride and dilation start at 1, and padding at 0");
  static_assert(Rule::avoids(ShapeError::padding),
                "unfold: give one kind of padding, and SamePadding only with a stride of 1");
  static_assert(Rule::avoids(ShapeError::rank),
                "unfold: it needs an input [batch, channels, 1 to 3 spatial axes]");
  static_assert(Rule::avoids(ShapeError::window),
                "unfold: the kernel is larger than the padded input");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, dsl::unfold, SettingsOf<Options...>, Shape>{};
}

template <class Input, class... Options>
constexpr auto check_fold() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule = Infer<dsl::fold_rule, ShapeOf<Input>, SettingsOf<Options...>>;
  static_assert(Rule::avoids(ShapeError::option),
                "fold: it takes Size and unfold's options, each once");
  static_assert(Rule::avoids(ShapeError::option_length),
                "fold: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(ShapeError::option_value),
                "fold: Size, Kernel, Stride and Dilation start at 1, and padding at 0");
  static_assert(Rule::avoids(ShapeError::padding),
                "fold: give one kind of padding, and SamePadding only with a stride of 1");
  static_assert(Rule::avoids(ShapeError::rank),
                "fold: it needs an input [batch, channels * taps, windows]");
  static_assert(Rule::avoids(ShapeError::channels),
                "fold: the kernel's taps do not divide the input's axis 1");
  static_assert(Rule::avoids(ShapeError::window),
                "fold: the kernel is larger than the padded Size");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "fold: the input's axis 2 is not the number of windows in Size");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, dsl::fold, SettingsOf<Options...>, Shape>{};
}

template <class Input, class... Options>
constexpr auto check_interpolate() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule = Infer<dsl::interpolate_rule, ShapeOf<Input>, SettingsOf<Options...>>;
  static_assert(Rule::avoids(ShapeError::option),
                "interpolate: it takes Size or ScaleFactor, one mode, and with a linear or cubic "
                "one AlignCorners");
  static_assert(Rule::avoids(ShapeError::option_length),
                "interpolate: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(ShapeError::option_value),
                "interpolate: each output extent must be at least 1");
  static_assert(Rule::avoids(ShapeError::rank),
                "interpolate: it needs an input [batch, channels, 1 to 3 spatial axes]");
  static_assert(Rule::avoids(ShapeError::empty), "interpolate: a spatial axis has no elements");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, dsl::interpolate, SettingsOf<Options...>, Shape>{};
}

template <class Input, class Grid, class... Options>
constexpr auto check_grid_sample() {
  using Types = decltype(check_elements<Domain::real, Input, Grid>());
  using Rule = Infer<dsl::grid_sample_rule, ShapeOf<Input>, ShapeOf<Grid>, SettingsOf<Options...>>;
  static_assert(Rule::avoids(ShapeError::option),
                "grid_sample: it takes BilinearMode, NearestMode or BicubicMode, ReplicateMode or "
                "ReflectMode, and AlignCorners");
  static_assert(Rule::avoids(ShapeError::rank),
                "grid_sample: it needs an input with 2 spatial axes, or without BicubicMode 3");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "grid_sample: the grid is [batch, spatial..., a coordinate for each spatial axis]");
  static_assert(Rule::avoids(ShapeError::empty), "grid_sample: a spatial axis has no elements");
  return CheckedLike<Input, ResultShape<Rule, Types>, dsl::grid_sample, SettingsOf<Options...>>{};
}

/// `Fill` is void without a value.
template <class Input, class Fill, class... Options>
constexpr auto check_pad() {
  constexpr bool mapped = SettingsOf<Options...>::value.has(option::pad_mode);
  constexpr bool filled = !std::is_void_v<Fill>;
  using Value = std::conditional_t<filled, Fill, Input>;
  using Types = decltype(check_elements<mapped ? Domain::real : Domain::any, Input, Value>());
  using Rule = Infer<dsl::pad_rule, ShapeOf<Input>, SettingsOf<Options...>>;
  constexpr bool fits = !filled || (!mapped && SpecShape<Value>::value.rank == 0);
  static_assert(fits, "pad: the value is a number or a scalar, and does not go with a mode");
  static_assert(Rule::avoids(ShapeError::option),
                "pad: it takes Padding, or PadBefore and PadAfter, and one mode");
  static_assert(Rule::avoids(ShapeError::option_length), "pad: there are more numbers than axes");
  static_assert(Rule::avoids(ShapeError::option_value),
                "pad: negative padding does not go with a mode");
  static_assert(Rule::avoids(ShapeError::padding),
                "pad: the input is too short to crop, reflect or wrap by this much");
  return CheckedLike<Input, ResultShape<Rule, Types, std::bool_constant<fits>>,
                     either<filled>(dsl::pad_with, dsl::pad), SettingsOf<Options...>>{};
}

}  // namespace detail

/// im2col: [batch, channels, 1 to 3 spatial axes] to [batch, channels * taps, windows]. Options:
/// `Stride`, `Dilation` and the padding options of `conv2d`. `Kernel<3, 2>` may stand in place of
/// the size.
template <int Width, class... Options, Expression X>
constexpr auto unfold(const X& x) {
  return detail::make(detail::check_unfold<detail::Spec<X>, Kernel<Width>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto unfold(const X& x) {
  return detail::make(detail::check_unfold<detail::Spec<X>, Options...>(), x);
}

/// col2im, the adjoint of `unfold`, so overlaps add: `fold<Size<8, 6>, Kernel<3>>(columns)`. A
/// `Size` of one number is a square, unless only a signal has as many windows as the columns.
template <class... Options, Expression X>
constexpr auto fold(const X& x) {
  return detail::make(detail::check_fold<detail::Spec<X>, Options...>(), x);
}

/// Resamples 1 to 3 spatial axes, to a `Size` or by a `ScaleFactor`, without antialiasing. Further
/// options: `NearestMode` (the default), `NearestExactMode`, or `LinearMode` or `BicubicMode` and
/// `AlignCorners`.
template <class... Options, Expression X>
constexpr auto interpolate(const X& x) {
  return detail::make(detail::check_interpolate<detail::Spec<X>, Options...>(), x);
}

/// Reads an image or a volume at the points of a grid [batch, spatial..., 2 or 3]. A point is (x,
/// y) or (x, y, z), each from -1 to 1. Options: `BilinearMode` (the default), `NearestMode` or
/// `BicubicMode`; `ReplicateMode` or `ReflectMode` in place of zeros outside; `AlignCorners`.
template <class... Options, Expression X, Expression Grid>
constexpr auto grid_sample(const X& x, const Grid& grid) {
  using namespace detail;
  return make(check_grid_sample<Spec<X>, Spec<Grid>, Options...>(), x, grid);
}

/// Adds cells by `Padding`, or by `PadBefore` and `PadAfter`; a negative number crops. Several
/// numbers are for the last axes, in their order. One is for every spatial axis, or if there is
/// none for the last. The new cells are 0, unless `ReflectMode`, `ReplicateMode` or `CircularMode`
/// is given.
template <class... Options, Expression X>
constexpr auto pad(const X& x) {
  return detail::make(detail::check_pad<detail::Spec<X>, void, Options...>(), x);
}

/// As `pad(x)`, with a number or a scalar in the new cells.
template <class... Options, Expression X, detail::Operand Value>
constexpr auto pad(const X& x, const Value& value) {
  using namespace detail;
  return make(check_pad<Spec<X>, Spec<Value>, Options...>(), x, value);
}

}  // namespace etch
