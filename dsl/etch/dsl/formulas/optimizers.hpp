// The steps of the optimizers, as PyTorch takes them. Hyperparameters are scalars that are known
// only in the call. One that is 0 turns its term off, where a product with an infinity would be
// NaN.
#pragma once

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

constexpr Value is_off(Value factor) { return equal(factor, number(factor, 0)); }

// A rule changes its `tensors`: a parameter, and then the optimizer's state for it. `numbers` are
// the hyperparameters, in the order in which it names them. Each parameter has its own decay, so
// the caller says whether it `decays`, from one loop over all of them.

struct SgdRule {
  static constexpr int tensor_count = 2;

  static constexpr void apply(Value* tensors, Value gradient, const Value* numbers) {
    Value& parameter = tensors[0];
    Value& velocity = tensors[1];
    const Value lr = numbers[0];
    const Value momentum = numbers[1];
    const Value weight_decay = numbers[2];
    const Value nesterov = numbers[3];
    const Value gain = numbers[4];
    const Value decays = numbers[5];

    gradient = select(decays, gradient + weight_decay * parameter, gradient);
    const Value plain = is_off(momentum);  // then the velocity stays as it was
    velocity = select(plain, velocity, gain * gradient + momentum * velocity);
    const Value with_momentum = select(nesterov, gradient + momentum * velocity, velocity);
    parameter = parameter - lr * select(plain, gradient, with_momentum);
  }
};

/// If `Decoupled`, `decay` is what the parameter is multiplied by. Each `rate` is 1 - `beta`, taken
/// before either was rounded to a float.
template <bool Decoupled>
struct AdamRule {
  static constexpr int tensor_count = 3;

  static constexpr void apply(Value* tensors, Value gradient, const Value* numbers) {
    Value& parameter = tensors[0];
    Value& mean = tensors[1];
    Value& mean_square = tensors[2];
    const Value decay = numbers[0];
    const Value beta1 = numbers[1];
    const Value rate1 = numbers[2];
    const Value beta2 = numbers[3];
    const Value rate2 = numbers[4];
    const Value eps = numbers[5];
    const Value step_size = numbers[6];
    const Value unbias = numbers[7];
    const Value decays = numbers[8];

    if (Decoupled) parameter = parameter * decay;
    if (!Decoupled) gradient = select(decays, gradient + decay * parameter, gradient);
    mean = select(is_off(beta1), gradient, mean + rate1 * (gradient - mean));
    const Value fresh = rate2 * gradient * gradient;
    mean_square = select(is_off(beta2), fresh, fresh + beta2 * mean_square);
    parameter = parameter - step_size * mean / (unary<Sqrt>(mean_square) * unbias + eps);
  }
};

}  // namespace etch::detail::dsl
