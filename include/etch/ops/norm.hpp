// The norms. Each takes the option `Eps`.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/norms.hpp>
#include <etch/nn/mode.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

template <class First, class... Others>
inline constexpr bool have_one_shape = !(ShapeOf<First>::valid && ... && ShapeOf<Others>::valid) ||
                                       ((ShapeOf<First>::value == ShapeOf<Others>::value) && ...);

/// Gives the result's shape. `Writable` says whether the running statistics may be assigned.
template <class Options, class Mode, bool Writable, class Input, class Weight, class... Others>
constexpr auto check_batch_norm() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Weight>,
                                        WeightFor<Input, Others>...>());
  using Rule = Infer<dsl::batch_norm_rule, ShapeOf<Input>, ShapeOf<Weight>>;
  constexpr bool known = Options::value.only(option::eps | option::momentum);
  constexpr bool mode = IsMode<Mode>;
  constexpr bool may_train = Writable || !Trains<Mode>;
  constexpr bool alike = !Rule::avoids(ShapeError::channels) || have_one_shape<Weight, Others...>;
  static_assert(known, "batch_norm: it takes the options Eps and Momentum, each once");
  static_assert(mode, "batch_norm: its last argument is a mode, nn::training or nn::inference");
  static_assert(may_train,
                "batch_norm: training updates the running statistics, so they must not be const");
  static_assert(alike,
                "batch_norm: the weight, the bias and the running statistics differ in shape");
  static_assert(Rule::avoids(ShapeError::rank),
                "batch_norm: it needs an input [batch, channels, ...]");
  static_assert(Rule::avoids(ShapeError::channels),
                "batch_norm: the input's axis 1 is not the channels");
  return ResultShape<Rule, Types, std::bool_constant<(known && mode && may_train && alike)>>{};
}

template <class Options, class Mode, auto... E, class X, class Mean, class Variance, class W,
          class B>
constexpr auto apply_batch_norm(Extents<E...> /*checked*/, const X& input, Mean& running_mean,
                                Variance& running_var, const W& weight, const B& bias) {
  using Normalise = CheckedForAnyExtents<X, Extents<E...>, dsl::normalise, Options>;
  if constexpr (!Extents<E...>::valid || !Trains<Mode>) {
    return make(Normalise{}, input, running_mean, running_var, weight, bias);
  } else {
    using Each = ShapeOf<W>;
    const TensorOf<X> x = eval(input);
    using Statistic = TensorWith<Computed<typename W::Element>, Each>;
    const Statistic centre = make(CheckedForAnyExtents<Statistic, Each, dsl::batch_mean>{}, x);
    const Statistic spread =
        make(CheckedForAnyExtents<Statistic, Each, dsl::batch_variance, Options>{}, x, centre);
    running_mean = make(CheckedForAnyExtents<Mean, Each, dsl::running_mean, Options>{},
                        running_mean, x, centre);
    running_var = make(CheckedForAnyExtents<Variance, Each, dsl::running_variance, Options>{},
                       running_var, x, spread);
    return make(Normalise{}, x, centre, spread, weight, bias);
  }
}

template <class Options, class Input, class Weight, class... Bias>
constexpr auto check_layer_norm() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Weight>,
                                        WeightFor<Input, Bias>...>());
  using Rule = Infer<dsl::layer_norm_rule, ShapeOf<Input>, ShapeOf<Weight>, Options>;
  constexpr bool fit = Rule::avoids(ShapeError::mismatch) && have_one_shape<Weight, Bias...>;
  static_assert(Rule::avoids(ShapeError::option), "layer_norm: it takes Size and Eps, each once");
  static_assert(fit, "layer_norm: Size, the weight and the bias must be the input's last extents");
  return CheckedForAnyExtents<Input, ResultShape<Rule, Types, std::bool_constant<fit>>,
                              by_bias<Bias...>(dsl::layer_norm, dsl::scaled_layer_norm), Options>{};
}

template <class Options, class Input>
constexpr auto check_layer_norm() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule = Infer<dsl::bare_layer_norm_rule, ShapeOf<Input>, Options>;
  static_assert(Rule::avoids(ShapeError::option), "layer_norm: it takes Size and Eps, each once");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "layer_norm: Size must be the input's last extents");
  return CheckedForAnyExtents<Input, ResultShape<Rule, Types>, dsl::bare_layer_norm, Options>{};
}

template <class Options, class Input, class... Affine>
constexpr auto check_group_norm() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Affine>...>());
  using Rule = Infer<by_bias<Affine...>(dsl::group_norm_rule, dsl::bare_group_norm_rule),
                     ShapeOf<Input>, ShapeOf<Affine>..., Options>;
  static_assert(Rule::avoids(ShapeError::option),
                "group_norm: it takes the number of groups, and Eps");
  static_assert(Rule::avoids(ShapeError::rank),
                "group_norm: it needs an input [batch, channels, ...] of at most 7 axes");
  static_assert(Rule::avoids(ShapeError::groups),
                "group_norm: the groups do not divide the channels");
  static_assert(Rule::avoids(ShapeError::channels),
                "group_norm: the weight and the bias need one element per channel");
  return CheckedLike<Input, ResultShape<Rule, Types>,
                     by_bias<Affine...>(dsl::group_norm, dsl::bare_group_norm), Options>{};
}

template <class Options, class Input, class... Weight>
constexpr auto check_rms_norm() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Weight>...>());
  using Rule = Infer<by_bias<Weight...>(dsl::layer_norm_rule, dsl::bare_layer_norm_rule),
                     ShapeOf<Input>, ShapeOf<Weight>..., Options>;
  static_assert(Rule::avoids(ShapeError::option), "rms_norm: it takes Size and Eps, each once");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "rms_norm: Size and the weight must be the input's last extents");
  return CheckedForAnyExtents<Input, ResultShape<Rule, Types>,
                              by_bias<Weight...>(dsl::rms_norm, dsl::bare_rms_norm), Options>{};
}

template <class Input, class Weight, class Epsilon>
constexpr auto check_rms_norm_with_eps() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Weight>,
                                        WeightFor<Input, Epsilon>>());
  using Rule = Infer<dsl::layer_norm_rule, ShapeOf<Input>, ShapeOf<Weight>, SettingsOf<>>;
  constexpr bool scalar = SpecShape<Epsilon>::value.rank == 0;
  static_assert(scalar, "rms_norm: eps is a number or a scalar");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "rms_norm: the weight must be the input's last extents");
  return CheckedForAnyExtents<Input, ResultShape<Rule, Types, std::bool_constant<scalar>>,
                              dsl::rms_norm_with_eps>{};
}

template <class Options, class Input, class... Affine>
constexpr auto check_instance_norm() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Affine>...>());
  using Rule = Infer<by_bias<Affine...>(dsl::instance_norm_rule, dsl::bare_instance_norm_rule),
                     ShapeOf<Input>, ShapeOf<Affine>..., Options>;
  static_assert(Rule::avoids(ShapeError::option), "instance_norm: its only option is Eps");
  static_assert(Rule::avoids(ShapeError::rank),
                "instance_norm: it needs an input [batch, channels, spatial...]");
  static_assert(Rule::avoids(ShapeError::channels),
                "instance_norm: the weight and the bias need one element per channel");
  return CheckedForAnyExtents<Input, ResultShape<Rule, Types>,
                              by_bias<Affine...>(dsl::instance_norm, dsl::bare_instance_norm),
                              Options>{};
}

template <class Options, class Input, int Axis>
constexpr auto check_normalize() {
  using Types = decltype(check_elements<Domain::real, Input>());
  using Rule = Infer<dsl::normalize_rule, ShapeOf<Input>, Ints<Axis>, Options>;
  static_assert(Rule::avoids(ShapeError::option), "normalize: its only option is Eps");
  static_assert(Rule::avoids(ShapeError::axis), "normalize: the axis is out of range");
  return CheckedForAnyExtents<Input, ResultShape<Rule, Types>, dsl::normalize, Ints<Axis>,
                              Options>{};
}

}  // namespace detail

/// Normalises each channel of [batch, channels, ...]: in `nn::inference` by the running statistics,
/// and in `nn::training` by the batch's own, which the running ones then move towards by
/// `Momentum`. A batch with fewer than two values per channel leaves `running_var` as it was.
template <class... Options, Expression X, Expression Mean, Expression Variance, Expression W,
          Expression B, class Mode>
constexpr auto batch_norm(const X& x, Mean&& running_mean, Variance&& running_var, const W& weight,
                          const B& bias, Mode /*mode*/) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  constexpr bool writable = is_assignable_tensor<Mean> && is_assignable_tensor<Variance>;
  return apply_batch_norm<Given, Mode>(
      check_batch_norm<Given, Mode, writable, Spec<X>, Spec<W>, Spec<B>,
                       Spec<std::remove_cvref_t<Mean>>, Spec<std::remove_cvref_t<Variance>>>(),
      x, running_mean, running_var, weight, bias);
}

/// Normalises over the last axes, then applies a weight and a bias if they are given. Those axes
/// are the weight's, or else those that `Size` gives, or else the last one.
template <class... Options, Expression X, Expression... Affine>
  requires(sizeof...(Affine) <= 2)
constexpr auto layer_norm(const X& x, const Affine&... weight_and_bias) {
  using namespace detail;
  return make(check_layer_norm<SettingsOf<Options...>, Spec<X>, Spec<Affine>...>(), x,
              weight_and_bias...);
}

/// Normalises each group of channels of each sample, then applies a weight and a bias [channels] if
/// they are given.
template <auto Count, class... Options, Expression X, Expression... Affine>
  requires(sizeof...(Affine) == 0 || sizeof...(Affine) == 2)
constexpr auto group_norm(const X& x, const Affine&... weight_and_bias) {
  using namespace detail;
  using Given = SettingsOf<Groups<Count>, Options...>;
  return make(check_group_norm<Given, Spec<X>, Spec<Affine>...>(), x, weight_and_bias...);
}

/// Divides by the root mean square over the last axes, as `layer_norm` chooses them, then applies a
/// weight if one is given. `Eps` is by default the element type's epsilon.
template <class... Options, Expression X, Expression... Weight>
  requires(sizeof...(Weight) <= 1)
constexpr auto rms_norm(const X& x, const Weight&... weight) {
  using namespace detail;
  return make(check_rms_norm<SettingsOf<Options...>, Spec<X>, Spec<Weight>...>(), x, weight...);
}

/// The same with an `eps` that is known only at run time: a number or a scalar.
template <Expression X, Expression Weight, detail::Operand Epsilon>
constexpr auto rms_norm(const X& x, const Weight& weight, const Epsilon& eps) {
  using namespace detail;
  return make(check_rms_norm_with_eps<Spec<X>, Spec<Weight>, Spec<Epsilon>>(), x, weight, eps);
}

/// Normalises each channel of each sample, then applies a weight and a bias [channels] if they are
/// given.
template <class... Options, Expression X, Expression... Affine>
  requires(sizeof...(Affine) == 0 || sizeof...(Affine) == 2)
constexpr auto instance_norm(const X& x, const Affine&... weight_and_bias) {
  using namespace detail;
  return make(check_instance_norm<SettingsOf<Options...>, Spec<X>, Spec<Affine>...>(), x,
              weight_and_bias...);
}

/// Divides each line along an axis by its Euclidean length, or by `Eps`, 1e-12 by default, if that
/// is more.
template <int Axis = 1, class... Options, Expression X>
constexpr auto normalize(const X& x) {
  using namespace detail;
  return make(check_normalize<SettingsOf<Options...>, Spec<X>, Axis>(), x);
}

}  // namespace etch
