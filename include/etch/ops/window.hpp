// Convolution and max pooling, on inputs of [batch, channels, spatial axes...].
#pragma once

#include <etch/ops/matmul.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

/// An op's settings without some that only its layer needed.
template <unsigned Dropped, class... Options>
struct SettingsWithout : Parameter {
  static constexpr Settings value = [] {
    Settings settings = SettingsOf<Options...>::value;
    settings.given &= ~Dropped;
    return settings;
  }();
};

template <int Axes, class Options, class Input, class Weight, class... Bias>
constexpr auto check_conv() {
  using Types = decltype(check_elements<Domain::real, Input, Weight, Bias...>());
  using Rule = Infer<by_bias<Bias...>(dsl::conv_rule, dsl::unbiased_conv_rule), Ints<Axes>,
                     ShapeOf<Input>, ShapeOf<Weight>, ShapeOf<Bias>..., Options>;
  static_assert(Rule::avoids(Fault::option),
                "conv: it takes Stride, Padding, PadBefore, PadAfter, SamePadding, Dilation and "
                "Groups, each once");
  static_assert(Rule::avoids(Fault::option_length),
                "conv: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(Fault::option_value),
                "conv: kernel, stride, dilation and groups start at 1, and padding at 0");
  static_assert(Rule::avoids(Fault::padding),
                "conv: give one kind of padding, and SamePadding only with a stride of 1");
  static_assert(
      Rule::avoids(Fault::rank),
      "conv: it needs an input [batch, in, spatial...] and a weight [out, in, kernel...]");
  static_assert(Rule::avoids(Fault::channels),
                "conv: the input's channels are not the weight's axis 1 times the groups");
  static_assert(Rule::avoids(Fault::groups), "conv: the groups do not divide the output channels");
  static_assert(Rule::avoids(Fault::bias), "conv: the bias needs one element per output channel");
  static_assert(Rule::avoids(Fault::window), "conv: the kernel is larger than the padded input");
  static_assert(Rule::avoids(Fault::runtime_extent),
                "conv: a run-time extent needs a stride of 1, and the weight may have none");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, by_bias<Bias...>(dsl::biased_conv, dsl::conv), Options, Shape>{};
}

template <int Axes, class Input, class... Options>
constexpr auto check_max_pool() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule = Infer<dsl::max_pool_rule, Ints<Axes>, ShapeOf<Input>, SettingsOf<Options...>>;
  static_assert(Rule::avoids(Fault::option),
                "max_pool: it takes a kernel, Stride, Padding, Dilation and CeilMode, each once");
  static_assert(Rule::avoids(Fault::option_length),
                "max_pool: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(Fault::option_value),
                "max_pool: kernel, stride and dilation start at 1, and padding at 0");
  static_assert(Rule::avoids(Fault::padding), "max_pool: the padding is more than half the kernel");
  static_assert(Rule::avoids(Fault::rank),
                "max_pool: it needs an input [batch, channels, spatial...]");
  static_assert(Rule::avoids(Fault::window),
                "max_pool: the kernel is larger than the padded input");
  static_assert(Rule::avoids(Fault::runtime_extent),
                "max_pool: a run-time extent needs a stride of 1");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, dsl::max_pool, SettingsOf<Options...>, Shape>{};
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

/// Each window's maximum: `max_pool1d<3>(x)`. NaN passes, and the
/// first maximum takes the whole derivative.
/// Options: `Stride` (the kernel's size by default), `Padding`, `Dilation`, `CeilMode`.
template <int Size, class... Options, Expression X>
constexpr auto max_pool1d(const X& x) {
  return detail::make(detail::check_max_pool<1, detail::Spec<X>, Kernel<Size>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto max_pool1d(const X& x) {
  return detail::make(detail::check_max_pool<1, detail::Spec<X>, Options...>(), x);
}

/// As `max_pool1d`, over 2 axes. `Kernel<3, 2>` may stand in place of the size.
template <int Size, class... Options, Expression X>
constexpr auto max_pool2d(const X& x) {
  return detail::make(detail::check_max_pool<2, detail::Spec<X>, Kernel<Size>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto max_pool2d(const X& x) {
  return detail::make(detail::check_max_pool<2, detail::Spec<X>, Options...>(), x);
}

/// As `max_pool1d`, over 3 axes. `Kernel<3, 2>` may stand in place of the size.
template <int Size, class... Options, Expression X>
constexpr auto max_pool3d(const X& x) {
  return detail::make(detail::check_max_pool<3, detail::Spec<X>, Kernel<Size>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto max_pool3d(const X& x) {
  return detail::make(detail::check_max_pool<3, detail::Spec<X>, Options...>(), x);
}

}  // namespace etch
