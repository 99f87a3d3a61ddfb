// Pointwise ops that are compositions of the primitives.
#pragma once

#include <etch/dsl/rules.hpp>

namespace etch::detail::dsl {

constexpr Value square(Value x) { return x * x; }

constexpr Value silu(Value x) { return x * unary<Sigmoid>(x); }

constexpr Value leaky_relu(Value x, Value slope) {
  return select(greater(x, number(x, 0)), x, x * slope);
}

/// x times the normal distribution's integral up to x.
constexpr Value gelu(Value x, const Settings& settings) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  if (!settings.has(option::approximate)) return x * 0.5 * (unary<Erf>(x * (sqrt2 / 2)) + 1);
  const Value cubic = x + x * x * x * 0.044715;
  return x * 0.5 * (unary<Tanh>(cubic * (sqrt2 * inv_sqrtpi)) + 1);
}

/// Unlike `maximum` and `minimum`, this keeps the whole slope at a bound.
constexpr Value clamp(Value x, Value low, Value high) {
  const Value raised = select(less(x, low), low, x);
  return select(greater(raised, high), high, raised);
}

/// The inner choice keeps exp finite, and so its slope too, where it is not used.
constexpr Value elu(Value x, Value alpha) {
  const Value positive = greater(x, number(x, 0));
  const Value half = unary<Tanh>(zero_where(positive, x) * 0.5);
  return select(positive, x, alpha * (half * 2 / (1 - half)));  // exp(x) - 1, accurate near 0
}

/// Unlike `clamp`, this has no slope at a bound.
constexpr Value relu6(Value x) {
  const Value six = number(x, 6);
  return select(greater_equal(x, six), six, unary<Relu>(x));
}

}  // namespace etch::detail::dsl
