// Functions of each element. Their operands broadcast as those of the operators do.
#pragma once

#include <etch/dsl/formulas/activations.hpp>
#include <etch/dsl/formulas/numbers.hpp>
#include <etch/ops/operators.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

template <class Condition, class A, class B>
constexpr auto check_where() {
  // Between two plain numbers, reals give float and integers int64, as in PyTorch.
  constexpr bool integers = std::is_integral_v<A> && std::is_integral_v<B>;
  using T = std::conditional_t<integers, std::int64_t, CommonElement<A, B>>;
  using Chooses = decltype(check_elements<Domain::boolean, Condition>());
  using Types = decltype(check_elements<Domain::any, A, B>());
  using Rule = Stretch<SpecShape<Condition>, SpecShape<A>, SpecShape<B>>;
  constexpr bool fit = !Chooses::value || !Types::value || Rule::avoids(ShapeError::broadcast);
  static_assert(fit,
                "where: the shapes do not broadcast; from the end, extents must agree or be 1");
  return Checked<AnyExtents<dsl::select>, T, T, ResultShape<Rule, Chooses, Types>>{};
}

template <class T>
constexpr dsl::Value cast_to(dsl::Value x) {
  return dsl::widened(dsl::cast(x, dtype_of<T>));
}

}  // namespace detail

/// `a` to the power `b`.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto pow(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::power, Domain::real, Same, Spec<A>, Spec<B>>(), a, b);
}

/// The larger of two, or NaN if either is. A tie shares the derivative.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto maximum(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::binary<dsl::Maximum>, Domain::number, Same, Spec<A>, Spec<B>>(),
              a, b);
}

/// The smaller of two, or NaN if either is. A tie shares the derivative.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto minimum(const A& a, const B& b) {
  using namespace detail;
  return make(check_pointwise<dsl::binary<dsl::Minimum>, Domain::number, Same, Spec<A>, Spec<B>>(),
              a, b);
}

/// The magnitude. The slope at 0 is 0.
template <Expression X>
constexpr auto abs(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Abs>, Domain::number, Same, Spec<X>>(), x);
}

/// x * x.
template <Expression X>
constexpr auto square(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::square, Domain::number, Same, Spec<X>>(), x);
}

/// The square root.
template <Expression X>
constexpr auto sqrt(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Sqrt>, Domain::real, Same, Spec<X>>(), x);
}

/// 1 / sqrt(x).
template <Expression X>
constexpr auto rsqrt(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Rsqrt>, Domain::real, Same, Spec<X>>(), x);
}

/// e to the power x.
template <Expression X>
constexpr auto exp(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Exp>, Domain::real, Same, Spec<X>>(), x);
}

/// exp(x) - 1, accurate near 0.
template <Expression X>
constexpr auto expm1(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::expm1, Domain::real, Same, Spec<X>>(), x);
}

/// The natural logarithm.
template <Expression X>
constexpr auto log(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Log>, Domain::real, Same, Spec<X>>(), x);
}

/// log(1 + x), accurate near 0.
template <Expression X>
constexpr auto log1p(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Log1p>, Domain::real, Same, Spec<X>>(), x);
}

/// The sine.
template <Expression X>
constexpr auto sin(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Sin>, Domain::real, Same, Spec<X>>(), x);
}

/// The cosine.
template <Expression X>
constexpr auto cos(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Cos>, Domain::real, Same, Spec<X>>(), x);
}

/// The angle of the point (x, y), from -pi to pi. The slope at the origin is 0.
template <detail::Operand A, detail::SecondOperand<A> B>
constexpr auto atan2(const A& y, const B& x) {
  using namespace detail;
  return make(check_pointwise<dsl::binary<dsl::Atan2>, Domain::real, Same, Spec<A>, Spec<B>>(), y,
              x);
}

/// The error function.
template <Expression X>
constexpr auto erf(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Erf>, Domain::real, Same, Spec<X>>(), x);
}

/// The hyperbolic tangent.
template <Expression X>
constexpr auto tanh(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::unary<dsl::Tanh>, Domain::real, Same, Spec<X>>(), x);
}

/// `x` itself, as a constant to every transform.
template <Expression X>
constexpr auto stop_gradient(const X& x) {
  using namespace detail;
  return make(check_pointwise<dsl::stop_gradient, Domain::any, Same, Spec<X>>(), x);
}

/// x, limited to [min, max]. The slope at a bound is 1.
template <Expression X, detail::Operand Min, detail::Operand Max>
constexpr auto clamp(const X& x, const Min& min, const Max& max) {
  using namespace detail;
  return make(check_pointwise<dsl::clamp, Domain::number, Same, Spec<X>, Spec<Min>, Spec<Max>>(), x,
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
  static_assert(known,
                "cast: elements are float, double, bfloat16, float16, int8_t, uint8_t, int32_t, "
                "int64_t or bool");
  using To = std::conditional_t<known, T, float>;
  using Shape = std::conditional_t<known, ShapeOf<X>, InvalidExtents>;
  return make(Checked<AnyExtents<cast_to<To>>, To, To, Shape>{}, x);
}

}  // namespace etch
