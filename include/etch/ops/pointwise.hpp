// Ops on each element. Operands broadcast as in NumPy, and a plain number takes the tensor's type.
#pragma once

#include <etch/detail/make.hpp>
#include <etch/dsl/formulas/activations.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

constexpr dsl::Outcome broadcast_all(const dsl::Shape& a, const dsl::Shape& b, const dsl::Shape& c) {
  const dsl::Outcome two = dsl::broadcast_rule(a, b);
  return two.fault == Fault::none ? dsl::broadcast_rule(two.shape, c) : two;
}

/// Unary ops, and those whose operands all have the result's shape, need no inference.
template <class A, class B = Extents<>, class C = Extents<>>
struct Stretch : Infer<broadcast_all, A, B, C> {};

template <class A, class B>
  requires(std::is_same_v<A, B> || std::is_same_v<B, Extents<>>)
struct Stretch<A, B, Extents<>> {
  static constexpr bool avoids(Fault /*fault*/) { return true; }
  static constexpr A extents() { return {}; }
};

/// `Result` is the result's element type, or void for that of the operands.
template <auto Op, Domain Takes, class Result, class... Tensors>
constexpr auto check_pointwise() {
  using T = CommonElement<Tensors...>;
  using Types = decltype(check_elements<Takes, Tensors...>());
  using Rule = Stretch<SpecShape<Tensors>...>;
  constexpr bool fit = !Types::value || Rule::avoids(Fault::broadcast);
  static_assert(fit, "etch: the shapes do not broadcast; from the end, extents must agree or be 1");
  return Checked<Formula<Op>, T, std::conditional_t<std::is_void_v<Result>, T, Result>,
                 ResultShape<Rule, Types>>{};
}

template <class Condition, class A, class B>
constexpr auto check_where() {
  // Between two plain numbers, reals give float and integers int64, as in PyTorch.
  constexpr bool integers = std::is_integral_v<A> && std::is_integral_v<B>;
  using T = std::conditional_t<integers, std::int64_t, CommonElement<A, B>>;
  using Chooses = decltype(check_elements<Domain::boolean, Condition>());
  using Types = decltype(check_elements<Domain::any, A, B>());
  using Rule = Stretch<SpecShape<Condition>, SpecShape<A>, SpecShape<B>>;
  constexpr bool fit = !Chooses::value || !Types::value || Rule::avoids(Fault::broadcast);
  static_assert(fit, "where: the shapes do not broadcast; from the end, extents must agree or be 1");
  return Checked<Formula<dsl::select>, T, T, ResultShape<Rule, Chooses, Types>>{};
}

template <class X, class... Options>
constexpr auto check_gelu() {
  using Types = decltype(check_elements<Domain::real, X>());
  constexpr bool known = SettingsOf<Options...>::value.only(option::approximate);
  static_assert(known, "gelu: the only option is TanhApproximation");
  return CheckedLike<X, ResultShape<Stretch<ShapeOf<X>>, Types>, dsl::gelu, SettingsOf<Options...>>{};
}

template <class T>
constexpr dsl::Value cast_to(dsl::Value x) {
  return dsl::cast(x, dtype_of<T>);
}

}  // namespace detail

// A function between the op and its check would lengthen every error, hence the macros.
#define ETCH_UNARY(name, formula, takes)                                                       \
  template <Expression X>                                                                      \
  constexpr auto name(const X& x) {                                                            \
    using namespace detail;                                                                    \
    return make(check_pointwise<formula, Domain::takes, void, Spec<X>>(), x);                  \
  }
#define ETCH_BINARY(name, formula, takes, result)                                              \
  template <class A, class B>                                                                  \
    requires detail::Operands<A, B>                                                            \
  constexpr auto name(const A& a, const B& b) {                                                \
    using namespace detail;                                                                    \
    return make(check_pointwise<formula, Domain::takes, result, Spec<A>, Spec<B>>(), a, b);    \
  }

ETCH_BINARY(operator+, dsl::binary<dsl::Add>, number, void)
ETCH_BINARY(operator-, dsl::binary<dsl::Sub>, number, void)
ETCH_BINARY(operator*, dsl::multiply, number, void)
/// True division, so only of reals.
ETCH_BINARY(operator/, dsl::binary<dsl::Div>, real, void)
ETCH_BINARY(pow, dsl::power, real, void)
/// The larger of two, or NaN if either is. A tie shares the derivative.
ETCH_BINARY(maximum, dsl::binary<dsl::Maximum>, number, void)
/// The smaller of two, or NaN if either is. A tie shares the derivative.
ETCH_BINARY(minimum, dsl::binary<dsl::Minimum>, number, void)

ETCH_BINARY(operator<, dsl::less, number, bool)
ETCH_BINARY(operator<=, dsl::less_equal, number, bool)
ETCH_BINARY(operator>, dsl::greater, number, bool)
ETCH_BINARY(operator>=, dsl::greater_equal, number, bool)
ETCH_BINARY(operator==, dsl::equal, any, bool)
ETCH_BINARY(operator!=, dsl::not_equal, any, bool)
ETCH_BINARY(operator&, dsl::binary<dsl::And>, boolean, void)
ETCH_BINARY(operator|, dsl::binary<dsl::Or>, boolean, void)
ETCH_UNARY(operator!, dsl::unary<dsl::Not>, boolean)

ETCH_UNARY(operator-, dsl::unary<dsl::Neg>, number)
ETCH_UNARY(abs, dsl::unary<dsl::Abs>, number)
ETCH_UNARY(square, dsl::square, number)
ETCH_UNARY(sqrt, dsl::unary<dsl::Sqrt>, real)
/// 1 / sqrt(x).
ETCH_UNARY(rsqrt, dsl::unary<dsl::Rsqrt>, real)
ETCH_UNARY(exp, dsl::unary<dsl::Exp>, real)
ETCH_UNARY(log, dsl::unary<dsl::Log>, real)
/// log(1 + x), accurate near 0.
ETCH_UNARY(log1p, dsl::unary<dsl::Log1p>, real)
ETCH_UNARY(sin, dsl::unary<dsl::Sin>, real)
ETCH_UNARY(cos, dsl::unary<dsl::Cos>, real)
ETCH_UNARY(erf, dsl::unary<dsl::Erf>, real)
ETCH_UNARY(tanh, dsl::unary<dsl::Tanh>, real)
/// 1 / (1 + exp(-x)).
ETCH_UNARY(sigmoid, dsl::unary<dsl::Sigmoid>, real)
/// max(x, 0). NaN passes, and the slope at 0 is 0.
ETCH_UNARY(relu, dsl::unary<dsl::Relu>, number)
/// x * sigmoid(x).
ETCH_UNARY(silu, dsl::silu, real)
/// log(1 + exp(x)).
ETCH_UNARY(softplus, dsl::unary<dsl::Softplus>, real)
/// `x` itself, as a constant to every transform.
ETCH_UNARY(stop_gradient, dsl::stop_gradient, any)

#undef ETCH_UNARY
#undef ETCH_BINARY

/// x where it is positive, and x * negative_slope elsewhere.
template <Expression X, detail::Operand Slope = double>
constexpr auto leaky_relu(const X& x, const Slope& negative_slope = 0.01) {
  using namespace detail;
  return make(check_pointwise<dsl::leaky_relu, Domain::real, void, Spec<X>, Spec<Slope>>(), x,
              negative_slope);
}

/// The Gaussian error linear unit. Option: `TanhApproximation`.
template <class... Options, Expression X>
constexpr auto gelu(const X& x) {
  return detail::make(detail::check_gelu<detail::Spec<X>, Options...>(), x);
}

/// x, limited to [min, max]. The slope at a bound is 1.
template <Expression X, detail::Operand Min, detail::Operand Max>
constexpr auto clamp(const X& x, const Min& min, const Max& max) {
  using namespace detail;
  return make(check_pointwise<dsl::clamp, Domain::number, void, Spec<X>, Spec<Min>, Spec<Max>>(), x,
              min, max);
}

/// `a` where the condition holds, and `b` elsewhere.
template <Expression Condition, detail::Operand A, detail::Operand B>
constexpr auto where(const Condition& condition, const A& a, const B& b) {
  using namespace detail;
  return make(check_where<Spec<Condition>, Spec<A>, Spec<B>>(), condition, a, b);
}

/// Converts each element as `static_cast` would.
template <class T, Expression X>
constexpr auto cast(const X& x) {
  using namespace detail;
  constexpr bool known = Element<T>;
  static_assert(known, "cast: elements are float, double, int32_t, int64_t, uint8_t or bool");
  using To = std::conditional_t<known, T, float>;
  using Shape = std::conditional_t<known, ShapeOf<X>, InvalidExtents>;
  return make(Checked<Formula<cast_to<To>>, To, To, Shape>{}, x);
}

// `x op= y` is `x = x op y`, on an lvalue.
// clang-format off
template <Expression X, detail::Operand Y> constexpr X& operator+=(X& x, const Y& y) { return x = x + y; }
template <Expression X, detail::Operand Y> constexpr X& operator-=(X& x, const Y& y) { return x = x - y; }
template <Expression X, detail::Operand Y> constexpr X& operator*=(X& x, const Y& y) { return x = x * y; }
template <Expression X, detail::Operand Y> constexpr X& operator/=(X& x, const Y& y) { return x = x / y; }
// clang-format on

}  // namespace etch
