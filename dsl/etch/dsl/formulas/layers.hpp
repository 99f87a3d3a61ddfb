// Linear layers, convolutions with a bias, and dropout.
#pragma once

#include <etch/dsl/formulas/statistics.hpp>

namespace etch::detail::dsl {

/// One value for each channel, shaped to broadcast over [batch, channels, ...] of this rank.
constexpr Value per_channel(Value x, int rank) {
  Shape shape = x.shape();
  for (int axis = 2; axis < rank; ++axis) shape.push(fixed(1));
  return reshape(x, shape);
}

constexpr Outcome linear_rule(const Shape& input, const Shape& weight, const Shape& bias) {
  if (input.rank == 0 || weight.rank != 2) return refuse(ShapeError::rank);
  if (input.dims[input.rank - 1] != weight.dims[1]) return refuse(ShapeError::mismatch);
  if (bias.rank != 1 || bias.dims[0] != weight.dims[0]) return refuse(ShapeError::bias);
  Outcome result = accept(input);
  result.shape.dims[input.rank - 1] = weight.dims[0];
  return result;
}

constexpr Outcome unbiased_linear_rule(const Shape& input, const Shape& weight) {
  return linear_rule(input, weight, {1, {weight.dims[0]}});
}

constexpr Value unbiased_linear(Value x, Value weight) {
  if (weight.op() == opcode<Dequantize> && weight.operand(1).id == no_node)
    return quantized_linear(x, weight.operand(0));
  return matmul(x, transpose_matrices(weight));
}

constexpr Value linear(Value x, Value weight, Value bias) {
  return unbiased_linear(x, weight) + bias;
}

constexpr Value biased_conv(Value x, Value weight, Value bias, const Settings& settings,
                            const Shape& result) {
  return conv(x, weight, settings, result) + per_channel(bias, result.rank);
}

constexpr Value biased_conv_transpose(Value x, Value weight, Value bias, const Settings& settings,
                                      const Shape& result) {
  return conv_transpose(x, weight, settings, result) + per_channel(bias, result.rank);
}

/// `chance` is uniform in [0, 1).
constexpr Value dropout(Value x, Value chance, Value rate, Value gain) {
  return zero_where(less(chance, rate), x * gain);
}

}  // namespace etch::detail::dsl
