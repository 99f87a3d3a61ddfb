// The options of ops and layers. They are template arguments, in any order. An option with numbers
// for the spatial axes takes one for all of them, or one for each.
#pragma once

#include <etch/detail/extents.hpp>
#include <etch/dsl/settings.hpp>

namespace etch {

namespace detail {

template <unsigned Kind>
struct Flag {
  static constexpr unsigned etch_option = Kind;
  static constexpr void apply(dsl::Settings& /*settings*/) {}
};

template <unsigned Kind, auto Member, auto Value>
struct Setting {
  static constexpr unsigned etch_option = Kind;
  static constexpr void apply(dsl::Settings& settings) { settings.*Member = Value; }
};

template <unsigned Kind, auto Member, int... N>
struct ListSetting {
  static constexpr unsigned etch_option = sizeof...(N) > 0 ? Kind : dsl::option::foreign;
  static constexpr void apply(dsl::Settings& settings) { settings.*Member = Ints<N...>::value; }
};

template <class Option>
constexpr void apply_option(dsl::Settings& settings) {
  if constexpr (requires { Option::etch_option; }) {
    settings.note(Option::etch_option);
    Option::apply(settings);
  } else {
    settings.note(std::is_same_v<Option, float> || std::is_same_v<Option, double>
                      ? dsl::option::element_type
                      : dsl::option::foreign);
  }
}

template <class... Options>
struct SettingsOf : Parameter {
  static constexpr dsl::Settings value = [] {
    dsl::Settings settings;
    (apply_option<Options>(settings), ...);
    return settings;
  }();
};

template <class Argument>
constexpr void apply_axis_argument(dsl::Settings& settings, Argument argument) {
  if constexpr (std::is_same_v<Argument, int>) {
    settings.given |= dsl::option::axes;
    settings.axes.push(argument);
  } else {
    apply_option<Argument>(settings);
  }
}

/// The template arguments of a reduction: axes and tags, as values.
template <auto... Arguments>
struct AxisSettings : Parameter {
  static constexpr dsl::Settings value = [] {
    dsl::Settings settings;
    (apply_axis_argument(settings, Arguments), ...);
    return settings;
  }();
};

using dsl::LossReduction;
using dsl::Settings;
namespace option = dsl::option;

struct KeepDims : Flag<option::keep_dims> {};
template <int N>
struct Correction : Setting<option::correction, &Settings::correction, N> {};

}  // namespace detail

// clang-format off
/// The size of a window, where a layer or op takes one that is not the same along every axis.
template <int... N> struct Kernel : detail::ListSetting<detail::option::kernel, &detail::Settings::kernel, N...> {};
/// The distance between windows.
template <int... N> struct Stride : detail::ListSetting<detail::option::stride, &detail::Settings::stride, N...> {};
/// The distance between the taps of a window.
template <int... N> struct Dilation : detail::ListSetting<detail::option::dilation, &detail::Settings::dilation, N...> {};
/// Cells added at both ends of each spatial axis.
template <int... N> struct Padding : detail::ListSetting<detail::option::padding, &detail::Settings::padding, N...> {};
/// Zeros added only in front, as in a causal convolution. It combines with `PadAfter`.
template <int... N> struct PadBefore : detail::ListSetting<detail::option::pad_before, &detail::Settings::pad_before, N...> {};
/// Zeros added only behind.
template <int... N> struct PadAfter : detail::ListSetting<detail::option::pad_after, &detail::Settings::pad_after, N...> {};
/// The padding that keeps each spatial extent; an odd cell goes behind. It needs a stride of 1.
struct SamePadding : detail::Flag<detail::option::same_padding> {};
/// Splits the channels into groups that are convolved apart.
template <int N> struct Groups : detail::Setting<detail::option::groups, &detail::Settings::groups, N> {};
/// Keeps a last window that reaches beyond the padding.
struct CeilMode : detail::Flag<detail::option::ceil_mode> {};
/// A layer without a bias.
struct NoBias : detail::Flag<detail::option::no_bias> {};

/// What a norm adds to the variance.
template <double X> struct Eps : detail::Setting<detail::option::eps, &detail::Settings::eps, X> {};
/// How far one batch moves a running statistic.
template <double X> struct Momentum : detail::Setting<detail::option::momentum, &detail::Settings::momentum, X> {};

/// A loss averaged over its elements; the default.
struct ReduceMean : detail::Setting<detail::option::reduction, &detail::Settings::reduction, detail::LossReduction::mean> {};
/// A loss summed over its elements.
struct ReduceSum : detail::Setting<detail::option::reduction, &detail::Settings::reduction, detail::LossReduction::sum> {};
/// A loss for each element.
struct ReduceNone : detail::Setting<detail::option::reduction, &detail::Settings::reduction, detail::LossReduction::none> {};
/// The label that `cross_entropy` skips; -100 by default.
template <int N> struct IgnoreIndex : detail::Setting<detail::option::ignore_index, &detail::Settings::ignore_index, N> {};
/// The share of a label's weight that `cross_entropy` spreads over all classes.
template <double X> struct LabelSmoothing : detail::Setting<detail::option::label_smoothing, &detail::Settings::label_smoothing, X> {};
/// `gelu` by its tanh formula.
struct TanhApproximation : detail::Flag<detail::option::approximate> {};
// clang-format on

/// After a reduction's axes: keeps each of them with size 1.
inline constexpr detail::KeepDims keep_dims{};

/// After the axes of `var`: divides by the count less this, which is 1 by default.
template <int N>
inline constexpr detail::Correction<N> correction{};

}  // namespace etch
