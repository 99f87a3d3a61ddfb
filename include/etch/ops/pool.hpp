// Pooling, on inputs of [batch, channels, spatial axes...].
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/pooling.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

template <int Axes, class Input, class... Options>
constexpr auto check_max_pool() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule = Infer<dsl::pool_rule<option::dilation, option::ignore_nan>, Ints<Axes>,
                     ShapeOf<Input>, SettingsOf<Options...>>;
  static_assert(
      Rule::avoids(ShapeError::option),
      "max_pool: it takes a kernel, Stride, Padding, Dilation, CeilMode and IgnoreNan, each once");
  static_assert(Rule::avoids(ShapeError::option_length),
                "max_pool: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(ShapeError::option_value),
                "max_pool: kernel, stride and dilation start at 1, and padding at 0");
  static_assert(Rule::avoids(ShapeError::padding),
                "max_pool: the padding is more than half the kernel");
  static_assert(Rule::avoids(ShapeError::rank),
                "max_pool: it needs an input [batch, channels, spatial...]");
  static_assert(Rule::avoids(ShapeError::window),
                "max_pool: the kernel is larger than the padded input");
  static_assert(Rule::avoids(ShapeError::runtime_extent), "max_pool: the padding must be static");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, dsl::max_pool, SettingsOf<Options...>, Shape>{};
}

template <int Axes, class Input, class... Options>
constexpr auto check_avg_pool() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule = Infer<dsl::pool_rule<option::count_include_pad>, Ints<Axes>, ShapeOf<Input>,
                     SettingsOf<Options...>>;
  static_assert(
      Rule::avoids(ShapeError::option),
      "avg_pool: it takes a kernel, Stride, Padding, CeilMode and CountIncludePad, each once");
  static_assert(Rule::avoids(ShapeError::option_length),
                "avg_pool: an option needs one number, or one for each spatial axis");
  static_assert(Rule::avoids(ShapeError::option_value),
                "avg_pool: kernel and stride start at 1, and padding at 0");
  static_assert(Rule::avoids(ShapeError::padding),
                "avg_pool: the padding is more than half the kernel");
  static_assert(Rule::avoids(ShapeError::rank),
                "avg_pool: it needs an input [batch, channels, spatial...]");
  static_assert(Rule::avoids(ShapeError::window),
                "avg_pool: the kernel is larger than the padded input");
  static_assert(Rule::avoids(ShapeError::runtime_extent), "avg_pool: the padding must be static");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, dsl::avg_pool, SettingsOf<Options...>, Shape>{};
}

template <auto Op, int Axes, class Input, auto... Outputs>
constexpr auto check_adaptive_pool() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule =
      Infer<dsl::adaptive_pool_rule, Ints<Axes>, ShapeOf<Input>, ExtentArguments<Outputs...>>;
  static_assert(Rule::avoids(ShapeError::rank),
                "adaptive pool: it needs an input [batch, channels, spatial...]");
  static_assert(Rule::avoids(ShapeError::option_length),
                "adaptive pool: it needs one output size, or one for each spatial axis");
  static_assert(Rule::avoids(ShapeError::option_value),
                "adaptive pool: an output size starts at 1");
  static_assert(Rule::avoids(ShapeError::empty), "adaptive pool: a spatial axis has no elements");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Input, Shape, Op, Shape>{};
}

}  // namespace detail

/// Each window's maximum: `max_pool1d<3>(x)`. NaN passes, and the first maximum takes the whole
/// derivative. Options: `Stride` (the kernel's size by default), `Padding`, `Dilation`, `CeilMode`,
/// `IgnoreNan`.
template <int Width, class... Options, Expression X>
constexpr auto max_pool1d(const X& x) {
  return detail::make(detail::check_max_pool<1, detail::Spec<X>, Kernel<Width>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto max_pool1d(const X& x) {
  return detail::make(detail::check_max_pool<1, detail::Spec<X>, Options...>(), x);
}

/// As `max_pool1d`, over 2 axes. `Kernel<3, 2>` may stand in place of the size.
template <int Width, class... Options, Expression X>
constexpr auto max_pool2d(const X& x) {
  return detail::make(detail::check_max_pool<2, detail::Spec<X>, Kernel<Width>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto max_pool2d(const X& x) {
  return detail::make(detail::check_max_pool<2, detail::Spec<X>, Options...>(), x);
}

/// As `max_pool1d`, over 3 axes. `Kernel<3, 2, 2>` may stand in place of the size.
template <int Width, class... Options, Expression X>
constexpr auto max_pool3d(const X& x) {
  return detail::make(detail::check_max_pool<3, detail::Spec<X>, Kernel<Width>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto max_pool3d(const X& x) {
  return detail::make(detail::check_max_pool<3, detail::Spec<X>, Options...>(), x);
}

/// Each window's average: `avg_pool1d<3>(x)`.
/// Options: `Stride` (the kernel's size by default), `Padding`, `CeilMode`, `CountIncludePad`.
template <int Width, class... Options, Expression X>
constexpr auto avg_pool1d(const X& x) {
  return detail::make(detail::check_avg_pool<1, detail::Spec<X>, Kernel<Width>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto avg_pool1d(const X& x) {
  return detail::make(detail::check_avg_pool<1, detail::Spec<X>, Options...>(), x);
}

/// As `avg_pool1d`, over 2 axes. `Kernel<3, 2>` may stand in place of the size.
template <int Width, class... Options, Expression X>
constexpr auto avg_pool2d(const X& x) {
  return detail::make(detail::check_avg_pool<2, detail::Spec<X>, Kernel<Width>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto avg_pool2d(const X& x) {
  return detail::make(detail::check_avg_pool<2, detail::Spec<X>, Options...>(), x);
}

/// As `avg_pool1d`, over 3 axes. `Kernel<3, 2, 2>` may stand in place of the size.
template <int Width, class... Options, Expression X>
constexpr auto avg_pool3d(const X& x) {
  return detail::make(detail::check_avg_pool<3, detail::Spec<X>, Kernel<Width>, Options...>(), x);
}
template <class... Options, Expression X>
constexpr auto avg_pool3d(const X& x) {
  return detail::make(detail::check_avg_pool<3, detail::Spec<X>, Options...>(), x);
}

/// Averages to m cells. Of n, window i is from floor(i n / m) up to ceil((i + 1) n / m).
template <auto... Outputs, Expression X>
constexpr auto adaptive_avg_pool1d(const X& x) {
  using namespace detail;
  return make(check_adaptive_pool<dsl::adaptive_avg_pool, 1, Spec<X>, Outputs...>(), x);
}

/// As `adaptive_avg_pool1d`, over 2 axes, with one size for all or one for each.
template <auto... Outputs, Expression X>
constexpr auto adaptive_avg_pool2d(const X& x) {
  using namespace detail;
  return make(check_adaptive_pool<dsl::adaptive_avg_pool, 2, Spec<X>, Outputs...>(), x);
}

/// As `adaptive_avg_pool1d`, over 3 axes, with one size for all or one for each.
template <auto... Outputs, Expression X>
constexpr auto adaptive_avg_pool3d(const X& x) {
  using namespace detail;
  return make(check_adaptive_pool<dsl::adaptive_avg_pool, 3, Spec<X>, Outputs...>(), x);
}

/// The maximum of each window of `adaptive_avg_pool1d`.
template <auto... Outputs, Expression X>
constexpr auto adaptive_max_pool1d(const X& x) {
  using namespace detail;
  return make(check_adaptive_pool<dsl::adaptive_max_pool, 1, Spec<X>, Outputs...>(), x);
}

/// As `adaptive_max_pool1d`, over 2 axes, with one size for all or one for each.
template <auto... Outputs, Expression X>
constexpr auto adaptive_max_pool2d(const X& x) {
  using namespace detail;
  return make(check_adaptive_pool<dsl::adaptive_max_pool, 2, Spec<X>, Outputs...>(), x);
}

/// As `adaptive_max_pool1d`, over 3 axes, with one size for all or one for each.
template <auto... Outputs, Expression X>
constexpr auto adaptive_max_pool3d(const X& x) {
  using namespace detail;
  return make(check_adaptive_pool<dsl::adaptive_max_pool, 3, Spec<X>, Outputs...>(), x);
}

}  // namespace etch
