// The options of ops and layers. They are template arguments, in any order. An option with numbers
// for the spatial axes takes one for all of them, or one for each.
#pragma once

#include <etch/detail/expression/extents.hpp>
#include <etch/dsl/graph/settings.hpp>

namespace etch {

namespace detail {

template <dsl::option::Kind Kind>
struct Flag {
  static constexpr dsl::option::Kind etch_option = Kind;
  static constexpr void apply(dsl::Settings& /*settings*/) {}
};

template <dsl::option::Kind Kind, auto Member, auto Value>
struct Setting {
  static constexpr dsl::option::Kind etch_option = Kind;
  static constexpr void apply(dsl::Settings& settings) { settings.*Member = Value; }
};

template <dsl::option::Kind Kind, auto Member, int... N>
struct ListSetting {
  static constexpr dsl::option::Kind etch_option = sizeof...(N) > 0 ? Kind : dsl::option::foreign;
  static constexpr void apply(dsl::Settings& settings) { settings.*Member = Ints<N...>::value; }
};

/// An option whose numbers may be run-time extents.
template <dsl::option::Kind Kind, auto Member, auto... E>
struct ExtentSetting {
  using Given = ExtentArguments<E...>;
  using Formulas = typename Given::Formulas;
  static constexpr dsl::option::Kind etch_option =
      Given::value.rank > 0 ? Kind : dsl::option::foreign;

  static constexpr void apply(dsl::Settings& settings) {
    if constexpr (Kind == dsl::option::groups) {
      settings.*Member = Given::value.dims[0];
    } else {
      settings.*Member = Given::value;
    }
  }
};

/// A real option takes any number, so that `Eps<0>` and `ScaleFactor<2>` need no decimal point.
template <dsl::option::Kind Kind, auto Member, auto Value>
using RealSetting = Setting<Kind, Member, static_cast<double>(Value)>;

template <auto... Factors>
struct FactorSetting {
  static constexpr dsl::option::Kind etch_option = sizeof...(Factors) > 0 &&
                                                           sizeof...(Factors) <= max_rank
                                                       ? dsl::option::scale_factor
                                                       : dsl::option::foreign;
  static constexpr void apply(dsl::Settings& settings) {
    dsl::Reals& list = settings.scale_factor;
    ((list.items[list.count++ % max_rank] = static_cast<double>(Factors)), ...);
  }
};

template <class Option>
constexpr void apply_option(dsl::Settings& settings) {
  if constexpr (requires { Option::etch_option; }) {
    settings.note(Option::etch_option);
    Option::apply(settings);
  } else {
    settings.note(RealElement<Option>        ? dsl::option::element_type
                  : QuantizedElement<Option> ? dsl::option::quantized
                                             : dsl::option::foreign);
  }
}

template <class Option>
constexpr auto formulas_in() {
  if constexpr (requires { typename Option::Formulas; }) {
    return typename Option::Formulas{};
  } else {
    return TypeList<>{};
  }
}

template <class... Options>
struct SettingsOf : Parameter {
  using Formulas = decltype((TypeList<>{} & ... & formulas_in<Options>()));
  static constexpr dsl::Settings value = [] {
    dsl::Settings settings;
    (apply_option<Options>(settings), ...);
    return settings;
  }();
};

inline constexpr dsl::option::Set element_option = dsl::option::element_type;
inline constexpr dsl::option::Set element_and_bias_options = element_option | dsl::option::no_bias;

/// An op's settings without some that only its layer needed.
template <const dsl::option::Set& Dropped, class... Options>
struct SettingsWithout : Parameter {
  using Formulas = typename SettingsOf<Options...>::Formulas;
  static constexpr dsl::Settings value = [] {
    dsl::Settings settings = SettingsOf<Options...>::value;
    settings.given = settings.given.without(Dropped);
    return settings;
  }();
};

/// A layer's size is one extent for every axis, or an option as a value, such as `Kernel<3, 1>{}`.
template <template <auto...> class Option, auto Given>
struct SizeOption {
  using Type = std::remove_cv_t<decltype(Given)>;
};

template <template <auto...> class Option, auto Given>
  requires ExtentArgument<decltype(Given)>
struct SizeOption<Option, Given> {
  using Type = Option<as_extent<Given>>;
};

template <template <auto...> class Option, auto Given>
using AsOption = typename SizeOption<Option, Given>::Type;

/// One type for the options that differ only in the types of their numbers.
template <class Option>
struct PlainOption {
  using Type = Option;
};

template <template <auto...> class Option, auto... E>
  requires requires { typename Option<E...>::Given; }
struct PlainOption<Option<E...>> {
  using Type = Option<as_extent<E>...>;
};

template <class Argument>
constexpr void apply_axis_argument(dsl::Settings& settings, Argument argument) {
  if constexpr (std::is_same_v<Argument, int>) {
    settings.given = settings.given | dsl::option::axes;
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

template <dsl::Resampling Mode>
using ResamplingSetting = Setting<option::resampling, &Settings::resampling, Mode>;

template <AxisMap::Rule Rule>
using PadSetting = Setting<option::pad_mode, &Settings::pad_mode, Rule>;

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
template <auto... N> struct Padding : detail::ExtentSetting<detail::option::padding, &detail::Settings::padding, N...> {};
/// Zeros added only in front, as in a causal convolution. It combines with `PadAfter`.
template <auto... N> struct PadBefore : detail::ExtentSetting<detail::option::pad_before, &detail::Settings::pad_before, N...> {};
/// Zeros added only behind.
template <auto... N> struct PadAfter : detail::ExtentSetting<detail::option::pad_after, &detail::Settings::pad_after, N...> {};
/// The padding that keeps each spatial extent; an odd cell goes behind. It needs a stride of 1,
/// except in a transposed convolution, where it multiplies each extent by the stride.
struct SamePadding : detail::Flag<detail::option::same_padding> {};
/// Cells added behind the result of a transposed convolution.
template <int... N> struct OutputPadding : detail::ListSetting<detail::option::output_padding, &detail::Settings::output_padding, N...> {};
/// Splits the channels into groups that are convolved apart.
template <auto N> struct Groups : detail::ExtentSetting<detail::option::groups, &detail::Settings::groups, N> {};
/// Keeps a last window that reaches beyond the padding.
struct CeilMode : detail::Flag<detail::option::ceil_mode> {};
/// Whether padding counts in an average's divisor; it does by default.
template <bool Counts> struct CountIncludePad : detail::Setting<detail::option::count_include_pad, &detail::Settings::count_include_pad, Counts> {};
/// Max pooling skips NaN. A window of nothing else gives minus infinity, and has no derivative.
struct IgnoreNan : detail::Flag<detail::option::ignore_nan> {};
/// A layer without a bias.
struct NoBias : detail::Flag<detail::option::no_bias> {};

/// The spatial extents of a result, or the extents that `layer_norm` normalises.
template <auto... N> struct Size : detail::ExtentSetting<detail::option::size, &detail::Settings::size, N...> {};
/// What `interpolate` multiplies the spatial extents by, before it rounds them down.
template <auto... Factors> struct ScaleFactor : detail::FactorSetting<Factors...> {};
/// Output `i` reads input `floor(i / scale)`; the default.
struct NearestMode : detail::ResamplingSetting<detail::dsl::Resampling::nearest> {};
/// Output `i` reads input `floor((i + 0.5) / scale)`.
struct NearestExactMode : detail::ResamplingSetting<detail::dsl::Resampling::nearest_exact> {};
/// Linear along each spatial axis, and so bilinear in an image and trilinear in a volume.
struct LinearMode : detail::ResamplingSetting<detail::dsl::Resampling::linear> {};
using BilinearMode = LinearMode;
/// Cubic convolution along each spatial axis.
struct BicubicMode : detail::ResamplingSetting<detail::dsl::Resampling::cubic> {};
/// With `LinearMode` or `BicubicMode`: the first and last cells of input and output coincide.
struct AlignCorners : detail::Flag<detail::option::align_corners> {};

/// `pad` mirrors the input about its first and last cells.
struct ReflectMode : detail::PadSetting<detail::AxisMap::Rule::reflect> {};
/// `pad` repeats the first and last cells.
struct ReplicateMode : detail::PadSetting<detail::AxisMap::Rule::replicate> {};
/// `pad` wraps around.
struct CircularMode : detail::PadSetting<detail::AxisMap::Rule::circular> {};

/// `sort` puts the greatest first.
struct Descending : detail::Flag<detail::option::descending> {};
/// `topk` takes the least elements.
struct Smallest : detail::Flag<detail::option::smallest> {};

/// In attention, query `i` sees only the keys up to `i`.
struct IsCausal : detail::Flag<detail::option::causal> {};
/// What attention multiplies its scores by, in place of 1 / sqrt(features).
template <auto X> struct Scale : detail::RealSetting<detail::option::scale, &detail::Settings::scale, X> {};

/// What a norm adds to the variance.
template <auto X> struct Eps : detail::RealSetting<detail::option::eps, &detail::Settings::eps, X> {};
/// How far one batch moves a running statistic.
template <auto X> struct Momentum : detail::RealSetting<detail::option::momentum, &detail::Settings::momentum, X> {};

/// A loss averaged over its elements; the default.
struct ReduceMean : detail::Setting<detail::option::reduction, &detail::Settings::reduction, detail::LossReduction::mean> {};
/// A loss summed over its elements.
struct ReduceSum : detail::Setting<detail::option::reduction, &detail::Settings::reduction, detail::LossReduction::sum> {};
/// A loss for each element.
struct ReduceNone : detail::Setting<detail::option::reduction, &detail::Settings::reduction, detail::LossReduction::none> {};
/// `kl_div` summed over its elements, and divided by the extent of axis 0.
struct ReduceBatchMean : detail::Setting<detail::option::reduction, &detail::Settings::reduction, detail::LossReduction::batch_mean> {};
/// The target of `kl_div` is log-probabilities, as its input is.
struct LogTarget : detail::Flag<detail::option::log_target> {};
/// The error at which `huber_loss` turns from a square to a line; 1 by default.
template <auto X> struct Delta : detail::RealSetting<detail::option::delta, &detail::Settings::delta, X> {};
/// `multinomial` may draw a category more than once.
struct Replacement : detail::Flag<detail::option::replacement> {};
/// The label that `cross_entropy` and `nll_loss` skip; -100 by default.
template <int N> struct IgnoreIndex : detail::Setting<detail::option::ignore_index, &detail::Settings::ignore_index, N> {};
/// The share of a label's weight that `cross_entropy` spreads over all classes.
template <auto X> struct LabelSmoothing : detail::RealSetting<detail::option::label_smoothing, &detail::Settings::label_smoothing, X> {};
/// `gelu` by its tanh formula.
struct TanhApproximation : detail::Flag<detail::option::approximate> {};
// clang-format on

/// After a reduction's axes: keeps each of them with size 1.
inline constexpr detail::KeepDims keep_dims{};

/// After the axes of `var`: divides by the count less this, which is 1 by default.
template <int N>
inline constexpr detail::Correction<N> correction{};

}  // namespace etch
