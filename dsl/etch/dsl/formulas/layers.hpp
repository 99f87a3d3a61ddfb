// What the layers compute.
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
  if (input.rank == 0 || weight.rank != 2) return refuse(Fault::rank);
  if (input.dims[input.rank - 1] != weight.dims[1]) return refuse(Fault::mismatch);
  if (bias.rank != 1 || bias.dims[0] != weight.dims[0]) return refuse(Fault::bias);
  Outcome result = accept(input);
  result.shape.dims[input.rank - 1] = weight.dims[0];
  return result;
}

constexpr Outcome unbiased_linear_rule(const Shape& input, const Shape& weight) {
  return linear_rule(input, weight, {1, {weight.dims[0]}});
}

constexpr Value unbiased_linear(Value x, Value weight) {
  return matmul(x, transpose_matrices(weight));
}

constexpr Value linear(Value x, Value weight, Value bias) {
  return unbiased_linear(x, weight) + bias;
}

constexpr Value biased_conv(Value x, Value weight, Value bias, const Settings& settings,
                            const Shape& result) {
  return conv(x, weight, settings, result) + per_channel(bias, result.rank);
}

constexpr Value max_pool(Value x, const Settings& settings, const Shape& result) {
  const Window window = pool_window(result.rank, settings).window;
  // Pooling first leaves less to do, forward and backward.
  if (rules[x.op()].commutes_with_max && is_dense(window)) {
    return pointwise(x.op(), x.type(), max_pool(x.operand(0), settings, result));
  }
  const Index attribute = window_attribute(x.graph, window);
  const Value choices = emit(opcode<PoolChoose>, x.intern(result), attribute, x);
  return emit(opcode<PoolPick>, choices.shape_id(), attribute, x, choices);
}

constexpr Outcome batch_norm_rule(const Shape& input, const Shape& weight) {
  if (input.rank < 2) return refuse(Fault::rank);
  return input.dims[1] == weight.dims[0] ? accept(input) : refuse(Fault::channels);
}

inline constexpr AxisSet all_but_channels = ~(1U << 1);

constexpr AxisSet batch_axes(Value x) { return all_but_channels & ((1U << x.rank()) - 1); }

constexpr Value batch_mean(Value x, const Shape& channels) {
  return reshape(mean(x, batch_axes(x)), channels);
}

/// The biased variance about a mean that is already known.
constexpr Value batch_variance(Value x, Value centre) {
  const Value centred = x - per_channel(centre, x.rank());
  return reshape_to(mean(centred * centred, batch_axes(x)), centre.shape_id());
}

constexpr Value normalise(Value x, Value centre, Value spread, Value weight, Value bias,
                          const Settings& settings) {
  const int rank = x.rank();
  const Value scale = weight * unary<Rsqrt>(spread + settings.eps);
  return (x - per_channel(centre, rank)) * per_channel(scale, rank) + per_channel(bias, rank);
}

/// A batch with too few values has no such statistic, and leaves the running one as it was.
constexpr Value moved_towards(Value running, Value target, Value enough, const Settings& settings) {
  return select(enough, running * (1 - settings.momentum) + target * settings.momentum, running);
}

constexpr Value running_mean(Value running, Value x, Value centre, const Settings& settings) {
  const Value count = element_count(x, batch_axes(x));
  return moved_towards(running, centre, greater(count, number(x, 0)), settings);
}

constexpr Value running_variance(Value running, Value x, Value spread, const Settings& settings) {
  const Value count = element_count(x, batch_axes(x));
  return moved_towards(running, spread * (count / (count - 1)), greater(count, number(x, 1)),
                       settings);
}

}  // namespace etch::detail::dsl
