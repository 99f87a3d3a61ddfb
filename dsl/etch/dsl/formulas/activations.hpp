// Pointwise ops that are compositions of the primitives.
#pragma once

#include <etch/dsl/formulas/layers.hpp>

namespace etch::detail::dsl {

constexpr Value square(Value x) { return x * x; }

/// `x` times a gate from 0 to 1 that has this slope. The product rule would multiply a cotangent by
/// `x` first, which can overflow where the gate is flat.
constexpr Value gated(Value x, Value gate, Value gate_slope) {
  return with_slope(x, gate + x * gate_slope, x * gate);
}

constexpr Value silu(Value x) {
  const Value gate = unary<Sigmoid>(x);
  return gated(x, gate, gate * (1 - gate));
}

constexpr Value leaky_relu(Value x, Value slope) {
  return select(greater(x, number(x, 0)), x, x * slope);
}

/// x times the normal distribution's integral up to x.
constexpr Value gelu(Value x, const Settings& settings) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  if (!settings.has(option::approximate)) {
    return gated(x, (unary<Erf>(x * (sqrt2 / 2)) + 1) * 0.5,
                 unary<Exp>(x * x * -0.5) * (inv_sqrtpi / sqrt2));
  }
  constexpr double linear = sqrt2 * inv_sqrtpi;
  constexpr double cubic = linear * 0.044715;
  const Value gate = unary<Sigmoid>(x * (x * x * (2 * cubic) + 2 * linear));  // (1 + tanh) / 2
  return gated(x, gate, gate * (1 - gate) * (x * x * (6 * cubic) + 2 * linear));
}

/// Unlike `maximum` and `minimum`, this keeps the whole slope at a bound.
constexpr Value clamp(Value x, Value low, Value high) {
  const Value inside = binary<And>(less_equal(low, x), less_equal(x, high));
  const Value below = binary<And>(less(x, low), less(low, high));
  const Value above = binary<Or>(less(high, x), less(high, low));
  return with_derivatives_of(select(inside, x, select(below, low, only_where(above, high))),
                             binary<Minimum>(binary<Maximum>(x, low), high));
}

/// The inner choice keeps exp finite, and so its slope too, where it is not used.
constexpr Value elu(Value x, Value alpha) {
  const Value negative = less_equal(x, number(x, 0));
  const Value tail = only_where(negative, x);
  // By tanh, exp(x) - 1 is accurate near 0. That formula's own slope would cancel far from it.
  const Value half = unary<Tanh>(tail * 0.5);
  return select(negative, alpha * with_slope(tail, unary<Exp>(tail), half * 2 / (1 - half)), x);
}

/// Unlike `clamp`, this has no slope at a bound.
constexpr Value relu6(Value x) {
  const Value six = number(x, 6);
  const Value y = select(greater_equal(x, six), six, unary<Relu>(x));
  // The slope tests the result, so that nothing else need be kept.
  const Value flat = binary<Or>(less_equal(y, number(x, 0)), greater_equal(y, six));
  return with_derivatives_of(zero_where(flat, x), y);
}

constexpr Value hardsigmoid(Value x) { return relu6(x + 3) / number(x, 6); }

constexpr Value hardswish(Value x) { return x * hardsigmoid(x); }

constexpr Value mish(Value x) {
  const Value gate = unary<Tanh>(unary<Softplus>(x));
  return gated(x, gate, (1 - gate * gate) * unary<Sigmoid>(x));
}

/// One slope, or one for each channel.
constexpr Outcome prelu_rule(const Shape& input, const Shape& weight) {
  if (weight.rank > 1) return refuse(ShapeError::rank);
  const bool fits = weight.rank == 0 || weight.dims[0].is(1) ||
                    (input.rank >= 2 && weight.dims[0] == input.dims[1]);
  return fits ? accept(input) : refuse(ShapeError::channels);
}

constexpr Value prelu(Value x, Value weight) {
  const bool shared = weight.rank() == 0 || weight.shape().dims[0].is(1);
  return leaky_relu(x, shared ? reshape_to(weight, empty_list) : per_channel(weight, x.rank()));
}

}  // namespace etch::detail::dsl
