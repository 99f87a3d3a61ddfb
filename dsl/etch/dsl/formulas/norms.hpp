// The norms.
#pragma once

#include <etch/dsl/formulas/layers.hpp>

namespace etch::detail::dsl {

constexpr Outcome batch_norm_rule(const Shape& input, const Shape& weight) {
  if (input.rank < 2) return refuse(ShapeError::rank);
  return weight == Shape{1, {input.dims[1]}} ? accept(input) : refuse(ShapeError::channels);
}

inline constexpr AxisSet all_but_channels = ~(1U << 1);

constexpr AxisSet batch_axes(Value x) { return all_but_channels & ((1U << x.rank()) - 1); }

// Each norm has its own `average`, which is 0 over no elements so that gradients stay finite. The
// centre is added up in double, but its derivatives keep the input's type.
//
// The mean that a norm subtracts, its centre, is split in two: a constant with its value, and a
// drift with the value 0 and its derivative. That is exact to every order, and saves the gradient
// two passes over the input.

constexpr Value centre_of(Value x, const auto& average) {
  return with_derivatives_of(average(x), cast(exact_average(x, average), x.type()));
}

constexpr Value drift_of(Value centre) { return centre - stop_gradient(centre); }

/// The biased variance. Its squares are scaled down, so that their sum does not overflow before it
/// does. What then underflows is lost beside any usual `eps`; without one, floats go through
/// double.
constexpr Value spread_of(Value centred, Value drift, const auto& average,
                          const Settings& settings) {
  constexpr double headroom = 0x1p32;
  const Value value = settings.eps < 1e-20 && centred.type() != DType::f64
                          ? cast(average(wide_squares(centred)), centred.type())
                          : average(centred * (centred * (1 / headroom))) * headroom;
  return with_derivatives_of(average(centred * centred) - drift * drift, value);
}

/// 1 / sqrt(spread + eps). Without an eps it is 1 for an empty `x`, whose spread is 0.
constexpr Value inverse_deviation(Value x, Value spread, const Settings& settings) {
  if (settings.eps != 0) return unary<Rsqrt>(spread + settings.eps);
  return unary<Rsqrt>(spread + cast(equal(element_count(x, ~0U), number(x, 0)), x.type()));
}

constexpr Value batch_average(Value x) { return mean_or_zero(x, batch_axes(x)); }

constexpr Value batch_mean(Value x) {
  return reshape(centre_of(x, batch_average), {1, {x.shape().dims[1]}});
}

/// The biased variance about a mean that is already known.
constexpr Value batch_variance(Value x, Value centre, const Settings& settings) {
  const auto average = [&](Value values) {
    return reshape_to(batch_average(values), centre.shape_id());
  };
  return spread_of(x - per_channel(stop_gradient(centre), x.rank()), drift_of(centre), average,
                   settings);
}

constexpr Value normalise(Value x, Value centre, Value spread, Value weight, Value bias,
                          const Settings& settings) {
  const int rank = x.rank();
  const Value scale = weight * inverse_deviation(x, spread, settings);
  const Value shift = bias - drift_of(centre) * scale;
  return (x - per_channel(stop_gradient(centre), rank)) * per_channel(scale, rank) +
         per_channel(shift, rank);
}

/// A batch with too few values has no such statistic, and leaves the running one as it was.
constexpr Value moved_towards(Value running, Value target, Value enough, const Settings& settings) {
  if (settings.momentum == 0) return running;  // 0 times an infinity would be NaN
  if (settings.momentum == 1) return select(enough, target, running);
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

/// `x` with mean 0 and variance 1 along the axes from `first` on.
constexpr Value standardise(Value x, int first, const Settings& settings) {
  const AxisSet axes = (1U << x.rank()) - (1U << first);
  const auto average = [axes](Value values) { return mean_or_zero(values, axes); };
  const Value centre = centre_of(x, average);
  const Value drift = drift_of(centre);
  const Value centred = x - stop_gradient(centre);
  const Value scale = unary<Rsqrt>(spread_of(centred, drift, average, settings) + settings.eps);
  const Value shift = drift * scale;  // apart, so that the gradient has both its sums in one pass
  return centred * scale - shift;
}

/// The weight and the bias both have the shape `trailing`, which is that of the input's last axes.
constexpr Outcome layer_norm_rule(const Shape& input, const Shape& trailing,
                                  const Settings& settings) {
  if (!settings.only(option::eps | option::size)) return refuse(ShapeError::option);
  if (trailing.rank == 0 || trailing.rank > input.rank) return refuse(ShapeError::mismatch);
  if (settings.has(option::size) && settings.size.rank != trailing.rank) {
    return refuse(ShapeError::mismatch);
  }
  for (int k = 0; k < trailing.rank; ++k) {
    const Dim& dim = input.dims[input.rank - trailing.rank + k];
    if (dim != trailing.dims[k] || (settings.has(option::size) && dim != settings.size.dims[k])) {
      return refuse(ShapeError::mismatch);
    }
  }
  return accept(input);
}

/// The axes that `Size` names, or else the last.
constexpr int normalised_axes(const Settings& settings) {
  return settings.has(option::size) ? settings.size.rank : 1;
}

constexpr Outcome bare_layer_norm_rule(const Shape& input, const Settings& settings) {
  Shape trailing{};
  for (int axis = input.rank - normalised_axes(settings); axis >= 0 && axis < input.rank; ++axis) {
    trailing.push(input.dims[axis]);
  }
  return layer_norm_rule(input, trailing, settings);
}

constexpr Value bare_layer_norm(Value x, const Settings& settings) {
  return standardise(x, x.rank() - normalised_axes(settings), settings);
}

constexpr Value scaled_layer_norm(Value x, Value weight, const Settings& settings) {
  return standardise(x, x.rank() - weight.rank(), settings) * weight;
}

constexpr Value layer_norm(Value x, Value weight, Value bias, const Settings& settings) {
  return scaled_layer_norm(x, weight, settings) + bias;
}

/// Over the last `count` axes.
constexpr Value scale_to_unit_rms(Value x, int count, Value eps) {
  const AxisSet axes = (1U << x.rank()) - (1U << (x.rank() - count));
  return x * unary<Rsqrt>(mean_or_zero(x * x, axes) + eps);
}

/// As in PyTorch, `eps` is by default the element type's epsilon.
constexpr Value scale_to_unit_rms(Value x, int count, const Settings& settings) {
  const double eps = settings.has(option::eps) ? settings.eps
                     : x.type() == DType::f64  ? 0x1p-52
                                               : 0x1p-23;
  return scale_to_unit_rms(x, count, number(x, eps));
}

constexpr Value rms_norm_with_eps(Value x, Value weight, Value eps) {
  return scale_to_unit_rms(x, weight.rank(), eps) * weight;
}

constexpr Value bare_rms_norm(Value x, const Settings& settings) {
  return scale_to_unit_rms(x, normalised_axes(settings), settings);
}

constexpr Value rms_norm(Value x, Value weight, const Settings& settings) {
  return scale_to_unit_rms(x, weight.rank(), settings) * weight;
}

constexpr Outcome normalize_rule(const Shape& input, const Numbers& axes,
                                 const Settings& settings) {
  return settings.only(option::eps) ? along_axes_rule(input, axes) : refuse(ShapeError::option);
}

/// The limit applies to the square, so that the root has a slope at a vector of zeros. For floats,
/// the derivatives come from `x` over its length, whose squares stay in range without doubles.
constexpr Value normalize(Value x, const Numbers& axes, const Settings& settings) {
  const double eps = settings.has(option::eps) ? settings.eps : 1e-12;
  const auto root = [eps](Value of) {
    return unary<Sqrt>(binary<Maximum>(of, number(of, eps * eps)));
  };
  const AxisSet along = axis_set(x.rank(), axes);
  Value squares = sum(wide_squares(x), along);
  if (x.type() != DType::f64) {
    const Value size = stop_gradient(root(squares));
    const Value unit = x / cast(size, x.type());
    squares =
        with_derivatives_of(cast(sum(unit * unit, along), DType::f64) * (size * size), squares);
  }
  return x / cast(root(squares), x.type());
}

constexpr Outcome instance_norm_rule(const Shape& input, const Shape& weight, const Shape& bias,
                                     const Settings& settings) {
  if (!settings.only(option::eps)) return refuse(ShapeError::option);
  if (input.rank < 3) return refuse(ShapeError::rank);
  return weight == bias ? batch_norm_rule(input, weight) : refuse(ShapeError::channels);
}

constexpr Outcome bare_instance_norm_rule(const Shape& input, const Settings& settings) {
  const Shape channels{1, {input.dims[1]}};
  return instance_norm_rule(input, channels, channels, settings);
}

constexpr Value bare_instance_norm(Value x, const Settings& settings) {
  return standardise(x, 2, settings);
}

constexpr Value instance_norm(Value x, Value weight, Value bias, const Settings& settings) {
  const Value scaled = bare_instance_norm(x, settings) * per_channel(weight, x.rank());
  return scaled + per_channel(bias, x.rank());
}

/// [batch, groups, channels of a group, ...].
constexpr Outcome grouped(Algebra& algebra, const Shape& input, const Settings& settings) {
  return unflatten_rule(algebra, input, {1, {1}}, {2, {settings.groups, fixed(-1)}});
}

constexpr Outcome group_norm_rule(Algebra& algebra, const Shape& input, const Shape& weight,
                                  const Shape& bias, const Settings& settings) {
  if (!settings.only(option::eps | option::groups) || !settings.has(option::groups)) {
    return refuse(ShapeError::option);
  }
  if (input.rank < 2 || input.rank == max_rank) return refuse(ShapeError::rank);
  if (is_below(settings.groups, 1) || grouped(algebra, input, settings).error != ShapeError::none) {
    return refuse(ShapeError::groups);
  }
  return weight == bias ? batch_norm_rule(input, weight) : refuse(ShapeError::channels);
}

constexpr Outcome bare_group_norm_rule(Algebra& algebra, const Shape& input,
                                       const Settings& settings) {
  const Shape channels{1, {input.dims[1]}};
  return group_norm_rule(algebra, input, channels, channels, settings);
}

/// For each sample and channel, the mean over the channel's group. Only this small array is
/// reshaped, so `x` may lie in any order and its neighbours fuse.
constexpr Value group_mean(Value x, const Settings& settings) {
  const Value channels = x.rank() > 2 ? mean_or_zero(x, (1U << x.rank()) - 4) : x;
  const Value groups =
      reshape(channels, grouped(x.graph->extents, channels.shape(), settings).shape);
  return reshape_to(broadcast(mean(groups, 1U << 2), groups.shape_id()), channels.shape_id());
}

/// `weight` and `bias` are numbers, or have one for each channel.
constexpr Value normalise_groups(Value x, Value weight, Value bias, const Settings& settings) {
  const auto average = [&](Value values) { return group_mean(values, settings); };
  const Value centre = centre_of(x, average);
  const Value drift = drift_of(centre);
  const Value centred = x - stop_gradient(centre);
  const Value scale =
      weight * inverse_deviation(x, spread_of(centred, drift, average, settings), settings);
  return centred * scale + (bias - drift * scale);
}

constexpr Value bare_group_norm(Value x, const Settings& settings) {
  return normalise_groups(x, number(x, 1), number(x, 0), settings);
}

constexpr Value group_norm(Value x, Value weight, Value bias, const Settings& settings) {
  return normalise_groups(x, per_channel(weight, x.rank()), per_channel(bias, x.rank()), settings);
}

}  // namespace etch::detail::dsl
