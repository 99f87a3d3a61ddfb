// Convolution and its transpose, on inputs of [batch, channels, spatial axes...].
#pragma once

#include <etch/ops/matmul.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

template <int Axes, class Options, class Input, class Weight, class... Bias>
constexpr auto check_conv() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Weight>,
                                        WeightFor<Input, Bias>...>());
  using Rule = Infer<by_bias<Bias...>(dsl::conv_rule, dsl::unbiased_conv_rule), Ints<Axes>,
                     ShapeOf<Input>, ShapeOf<Weight>, ShapeOf<Bias>..., Options>;
  static_assert(Rule::avoids(ShapeError::option),
                "conv: it takes Stride, Padding, PadBefore, PadAfter, SamePadding, Dilation and "
                "Groups, each once");
  static_assert(Rule::avoids(ShapeError::option_length),
                "conv: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(ShapeError::option_value),
                "conv: kernel, stride, dilation and groups start at 1, and padding at 0");
  static_assert(Rule::avoids(ShapeError::padding),
                "conv: give one kind of padding, and SamePadding only with a stride of 1");
  static_assert(
      Rule::avoids(ShapeError::rank),
      "conv: it needs an input [batch, in, spatial...] and a weight [out, in, kernel...]");
  static_assert(Rule::avoids(ShapeError::channels),
                "conv: the input's channels are not the weight's axis 1 times the groups");
  static_assert(Rule::avoids(ShapeError::groups),
                "conv: the groups do not divide the output channels");
  static_assert(Rule::avoids(ShapeError::bias),
                "conv: the bias needs one element per output channel");
  static_assert(Rule::avoids(ShapeError::window),
                "conv: the kernel is larger than the padded input");
  static_assert(Rule::avoids(ShapeError::runtime_extent),
                "conv: the kernel's extents must be static");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, by_bias<Bias...>(dsl::biased_conv, dsl::conv), Options, Shape>{};
}

template <int Axes, class Options, class Input, class Weight, class... Bias>
constexpr auto check_conv_transpose() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Weight>,
                                        WeightFor<Input, Bias>...>());
  using Rule = Infer<by_bias<Bias...>(dsl::conv_transpose_rule, dsl::unbiased_conv_transpose_rule),
                     Ints<Axes>, ShapeOf<Input>, ShapeOf<Weight>, ShapeOf<Bias>..., Options>;
  static_assert(Rule::avoids(ShapeError::option),
                "conv_transpose: it takes conv's options and OutputPadding, each once");
  static_assert(Rule::avoids(ShapeError::option_length),
                "conv_transpose: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(ShapeError::option_value),
                "conv_transpose: kernel, stride, dilation and groups start at 1, and padding at 0");
  static_assert(Rule::avoids(ShapeError::padding),
                "conv_transpose: give one kind of padding, and SamePadding without OutputPadding");
  static_assert(Rule::avoids(ShapeError::output_padding),
                "conv_transpose: OutputPadding starts at 0, and is below the stride or dilation");
  static_assert(Rule::avoids(ShapeError::rank),
                "conv_transpose: it needs an input [batch, in, spatial...] and a weight [in, out, "
                "kernel...]");
  static_assert(Rule::avoids(ShapeError::channels),
                "conv_transpose: the input's channels are not the weight's axis 0");
  static_assert(Rule::avoids(ShapeError::groups),
                "conv_transpose: the groups do not divide the input channels");
  static_assert(Rule::avoids(ShapeError::bias),
                "conv_transpose: the bias needs one element per output channel");
  static_assert(Rule::avoids(ShapeError::window), "conv_transpose: the padding leaves no output");
  static_assert(Rule::avoids(ShapeError::runtime_extent),
                "conv_transpose: the kernel's extents must be static");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape,
                     by_bias<Bias...>(dsl::biased_conv_transpose, dsl::conv_transpose), Options,
                     Shape>{};
}

}  // namespace detail

/// Cross-correlation with a weight [out, in / groups, kernel...], plus a bias [out] if one is
/// given. Options: `Stride`, `Padding`, `PadBefore`, `PadAfter`, `SamePadding`, `Dilation`,
/// `Groups`.
template <class... Options, Expression X, Expression W, Expression... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv1d(const X& x, const W& weight, const B&... bias) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  return make(check_conv<1, Given, Spec<X>, Spec<W>, Spec<B>...>(), x, weight, bias...);
}

/// As `conv1d`, over 2 axes.
template <class... Options, Expression X, Expression W, Expression... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv2d(const X& x, const W& weight, const B&... bias) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  return make(check_conv<2, Given, Spec<X>, Spec<W>, Spec<B>...>(), x, weight, bias...);
}

/// As `conv1d`, over 3 axes.
template <class... Options, Expression X, Expression W, Expression... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv3d(const X& x, const W& weight, const B&... bias) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  return make(check_conv<3, Given, Spec<X>, Spec<W>, Spec<B>...>(), x, weight, bias...);
}

/// The transpose of `conv1d`, with a weight [in, out / groups, kernel...]. Its padding is cut from
/// the result. It takes that op's options, and `OutputPadding`.
template <class... Options, Expression X, Expression W, Expression... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv_transpose1d(const X& x, const W& weight, const B&... bias) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  return make(check_conv_transpose<1, Given, Spec<X>, Spec<W>, Spec<B>...>(), x, weight, bias...);
}

/// As `conv_transpose1d`, over 2 axes.
template <class... Options, Expression X, Expression W, Expression... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv_transpose2d(const X& x, const W& weight, const B&... bias) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  return make(check_conv_transpose<2, Given, Spec<X>, Spec<W>, Spec<B>...>(), x, weight, bias...);
}

/// As `conv_transpose1d`, over 3 axes.
template <class... Options, Expression X, Expression W, Expression... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv_transpose3d(const X& x, const W& weight, const B&... bias) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  return make(check_conv_transpose<3, Given, Spec<X>, Spec<W>, Spec<B>...>(), x, weight, bias...);
}

}  // namespace etch
