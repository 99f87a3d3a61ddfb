// The steps of the optimizers, as PyTorch takes them. Hyperparameters are scalars that are known
// only in the call. One that is 0 turns its term off, where a product with an infinity would be
// NaN.
#pragma once

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

constexpr Value is_off(Value factor) { return equal(factor, number(factor, 0)); }

/// `x + factor * y`.
constexpr Value add_scaled(Value x, Value factor, Value y) {
  return select(is_off(factor), x, x + factor * y);
}

/// Without a momentum, the velocity stays as it was.
constexpr Value next_velocity(Value velocity, Value gradient, Value momentum) {
  return select(is_off(momentum), velocity, gradient + momentum * velocity);
}

constexpr Value sgd_step(Value parameter, Value gradient, Value velocity, Value lr, Value momentum,
                         Value nesterov) {
  const Value with_momentum = select(nesterov, gradient + momentum * velocity, velocity);
  return parameter - lr * select(is_off(momentum), gradient, with_momentum);
}

// In both averages, `rate` is 1 - `beta`, taken before either is rounded to a float.

constexpr Value next_mean(Value mean, Value gradient, Value beta, Value rate) {
  return select(is_off(beta), gradient, mean + rate * (gradient - mean));
}

constexpr Value next_mean_square(Value mean_square, Value gradient, Value beta, Value rate) {
  return add_scaled(rate * gradient * gradient, beta, mean_square);
}

constexpr Value adam_step(Value parameter, Value mean, Value mean_square, Value step_size,
                          Value unbias, Value eps) {
  return parameter - step_size * mean / (unary<Sqrt>(mean_square) * unbias + eps);
}

}  // namespace etch::detail::dsl
