// The activation functions. Their operands broadcast as those of the operators do.
#pragma once

#include <etch/detail/expression/broadcast.hpp>
#include <etch/dsl/formulas/activations.hpp>
#include <etch/options.hpp>

namespace etch {
namespace detail {

template <class X, class... Options>
constexpr auto check_gelu() {
  using Types = decltype(check_elements<Domain::real, X>());
  constexpr bool known = SettingsOf<Options...>::value.only(option::approximate);
  static_assert(known, "gelu: the only option is TanhApproximation");
  return CheckedForAnyExtents<X, ResultShape<Stretch<ShapeOf<X>>, Types>, dsl::gelu,
                              SettingsOf<Options...>>{};
}

template <class X, class Weight>
constexpr auto check_prelu() {
  using Types = decltype(check_elements<Domain::real, X, WeightFor<X, Weight>>());
  using Rule = Infer<dsl::prelu_rule, ShapeOf<X>, ShapeOf<Weight>>;
  constexpr bool fits = Rule::outcome.error == ShapeError::none;
  static_assert(fits, "prelu: the weight needs one element, or one for each channel of axis 1");
  return CheckedLike<X, ResultShape<Rule, Types>, dsl::prelu>{};
}

}  // namespace detail

/// 1 / (1 + exp(-x)).
template <Expression X>
constexpr auto sigmoid(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Sigmoid>, Domain::real, Same, Spec<X>>(), x);
}

/// max(x, 0). NaN passes, and the slope at 0 is 0.
template <Expression X>
constexpr auto relu(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Relu>, Domain::number, Same, Spec<X>>(), x);
}

/// x * sigmoid(x).
template <Expression X>
constexpr auto silu(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::silu, Domain::real, Same, Spec<X>>(), x);
}

/// log(1 + exp(x)).
template <Expression X>
constexpr auto softplus(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Softplus>, Domain::real, Same, Spec<X>>(), x);
}

/// x where it is positive, and x * negative_slope elsewhere.
template <Expression X, detail::Operand Slope = double>
constexpr auto leaky_relu(const X& x, const Slope& negative_slope = 0.01) {
  using namespace detail;
  return make(check_pointwise<dsl::leaky_relu, Domain::real, Same, Spec<X>, Spec<Slope>>(), x,
              negative_slope);
}

/// x where it is positive, and alpha * (exp(x) - 1) elsewhere.
template <Expression X, detail::Operand Alpha = double>
constexpr auto elu(const X& x, const Alpha& alpha = 1.0) {
  using namespace detail;
  return make(check_pointwise<dsl::elu, Domain::real, Same, Spec<X>, Spec<Alpha>>(), x, alpha);
}

/// x, limited to [0, 6]. The slope at a bound is 0.
template <Expression X>
constexpr auto relu6(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::relu6, Domain::number, Same, Spec<X>>(), x);
}

/// The Gaussian error linear unit. Option: `TanhApproximation`.
template <class... Options, Expression X>
constexpr auto gelu(const X& x) {
  return detail::make(detail::check_gelu<detail::Spec<X>, Options...>(), x);
}

/// relu6(x + 3) / 6.
template <Expression X>
constexpr auto hardsigmoid(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::hardsigmoid, Domain::real, Same, Spec<X>>(), x);
}

/// x * hardsigmoid(x).
template <Expression X>
constexpr auto hardswish(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::hardswish, Domain::real, Same, Spec<X>>(), x);
}

/// x * tanh(softplus(x)).
template <Expression X>
constexpr auto mish(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::mish, Domain::real, Same, Spec<X>>(), x);
}

/// `leaky_relu` with one slope, or with one for each channel of [batch, channels, ...].
template <Expression X, Expression Weight>
constexpr auto prelu(const X& x, const Weight& weight) {
  return detail::make(detail::check_prelu<detail::Spec<X>, detail::Spec<Weight>>(), x, weight);
}

}  // namespace etch
