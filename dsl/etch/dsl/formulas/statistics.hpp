// Reductions as users call them, and the ops built on reductions.
#pragma once

#include <etch/dsl/transforms/closing.hpp>
#include <limits>

namespace etch::detail::dsl {

constexpr Value mean(Value x, AxisSet axes) { return sum(x, axes) / element_count(x, axes); }

/// The mean, or 0 if there are no elements.
constexpr Value mean_or_zero(Value x, AxisSet axes) {
  const Value count = element_count(x, axes);
  if (count.op() != opcode<Constant>) return sum(x, axes) / binary<Maximum>(count, number(x, 1));
  return is_number(count, 0) ? sum(x, axes) : mean(x, axes);
}

/// `average(x)` as a double, and exact if the elements are equal, so that they have no deviation
/// from it. Floats add up exactly in double. For doubles, a second pass finds the first one's
/// error.
constexpr Value exact_average(Value x, const auto& average) {
  const Value first = average(cast(x, DType::f64));
  return size_of(x.type()) < size_of(DType::f64) ? first : first + average(x - first);
}

/// As doubles, in whose range the squares of floats stay. A GPU computes their sum from the floats.
constexpr Value wide_squares(Value x) {
  const Value wide = cast(x, DType::f64);
  return wide * wide;
}

/// Two passes, because E[x^2] - E[x]^2 cancels when the mean is large. The sum overflows only if
/// the variance does: a double's squares are first divided by the count.
constexpr Value variance(Value x, AxisSet axes, Index correction) {
  const auto average = [axes](Value values) { return mean(values, axes); };
  const Value centre = exact_average(x, average);
  const Value count = element_count(cast(x, DType::f64), axes);
  const Value divisor = unary<Relu>(count - static_cast<double>(correction));
  if (x.type() == DType::f64) {
    const Value centred = x - with_derivatives_of(average(x), centre);
    return sum(centred * (centred * (1 / count)), axes) * (count / divisor);
  }
  const Value rounded = cast(centre, x.type());
  const Value rest = cast(centre - cast(rounded, DType::f64), x.type());
  const Value centred = with_derivatives_of(x - average(x), x - rounded - rest);
  return with_derivatives_of(sum(centred * centred, axes) / cast(divisor, x.type()),
                             cast(sum(wide_squares(centred), axes) / divisor, x.type()));
}

/// A shift that keeps exp finite. The results that use it do not depend on it.
constexpr Value peak(Value x, AxisSet axes) { return stop_gradient(reduce(opcode<Max>, x, axes)); }

constexpr Value logsumexp(Value x, AxisSet axes) {
  const Value top = peak(x, axes);
  const Value infinite = equal(unary<Abs>(top), number(x, std::numeric_limits<double>::infinity()));
  const Value shift = zero_where(infinite, top);
  return unary<Log>(sum(unary<Exp>(x - shift), axes)) + shift;
}

constexpr Value log_softmax_along(Value x, AxisSet axes) {
  const Value shifted = x - peak(x, axes);
  return shifted - unary<Log>(sum(unary<Exp>(shifted), axes));
}

constexpr Value log_softmax(Value x, const Numbers& axes) {
  return log_softmax_along(x, axis_set(x.rank(), axes));
}

constexpr Value softmax(Value x, const Numbers& axes) {
  const AxisSet set = axis_set(x.rank(), axes);
  const Value weights = unary<Exp>(x - peak(x, set));
  return weights * (number(x, 1) / sum(weights, set));
}

/// Integers are added as int64, as in PyTorch.
constexpr Value summable(Value x) { return is_floating(x.type()) ? x : cast(x, DType::i64); }

constexpr Value cumulative_sum(Value x, const Numbers& axes) {
  return cumsum(summable(x), axis_of(x.rank(), axes.items[0]));
}

/// It multiplies and never divides, so it has exact derivatives at zeros too. A static axis is
/// halved again and again, and a run-time one is a loop.
constexpr Value product_along(Value x, int axis) {
  const Dim extent = x.shape().dims[axis];
  if (extent.is(1)) return x;
  const ListId result = x.intern(reduced_shape(x.shape(), 1U << axis, true));
  if (extent.is(0)) return broadcast(number(x, 1), result);
  if (extent.is_static()) {
    const Dim half = fixed(extent.offset / 2);
    const Value front = narrow(x, axis, fixed(0), half);
    const Value even = product_along(front * narrow(x, axis, half, half), axis);
    return extent.offset % 2 == 0 ? even : even * narrow(x, axis, extent - fixed(1), fixed(1));
  }
  const Value factors = move_axis(x, axis, 0);
  LoopBuilder loop(x.graph, extent, false);
  const Value product = placeholder_for_row(factors);
  const Value factor = placeholder_like(product);
  const Value next = product * factor;
  loop.add_carry(product, broadcast(number(x, 1), product.shape_id()), next);
  loop.add_sequence(factor, factors);
  loop.finish();
  return reshape_to(loop.final(0), result);
}

constexpr Value product(Value x, AxisSet axes) {
  const Value value = reduce(opcode<Prod>, x, axes);
  if (!is_floating(x.type())) return value;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (contains(axes, axis)) x = product_along(x, axis);
  }
  return with_derivatives_of(x, value);
}

constexpr Value any(Value truths, AxisSet axes) {
  const Value count = sum(cast(truths, DType::i64), axes);
  return greater(count, number(count, 0));
}

/// The same values in the opposite order. For integers, -1 - x cannot overflow.
constexpr Value mirrored(Value x) {
  if (x.type() == DType::boolean) return unary<Not>(x);
  return is_floating(x.type()) ? -x : (x.type() == DType::u8 ? 255 : -1) - x;
}

enum class Statistic : std::uint8_t {
  sum,
  prod,
  mean,
  amax,
  amin,
  var,
  logsumexp,
  any,
  all,
  argmax,
  argmin
};

/// The user's maximum or minimum. Unlike `peak`, it must exist, so an empty axis is an error.
constexpr Value extremum(Opcode op, Value x, AxisSet axes) {
  const Shape shape = x.shape();
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (contains(axes, axis)) x.graph->require_elements(shape.dims[axis]);
  }
  const DType ordered = x.type() == DType::boolean ? DType::u8 : x.type();
  if (op != opcode<Argmax>) return cast(reduce(op, cast(x, ordered), axes), x.type());
  if (std::has_single_bit(axes)) return argmax(x, std::countr_zero(axes));
  return argmax(reshape(x, {1, {x.graph->extents.count(shape, 0, shape.rank)}}), 0);
}

constexpr Value statistic_along(Statistic kind, Value x, AxisSet axes, Index correction) {
  switch (kind) {
    case Statistic::sum: return sum(summable(x), axes);
    case Statistic::mean: return mean(x, axes);
    case Statistic::amax: return extremum(opcode<Max>, x, axes);
    case Statistic::amin: return extremum(opcode<Min>, x, axes);
    case Statistic::var: return variance(x, axes, correction);
    case Statistic::logsumexp: return logsumexp(x, axes);
    case Statistic::prod: return product(summable(x), axes);
    case Statistic::any: return any(cast(x, DType::boolean), axes);
    case Statistic::all: return unary<Not>(any(unary<Not>(cast(x, DType::boolean)), axes));
    case Statistic::argmin: return extremum(opcode<Argmax>, mirrored(x), axes);
    case Statistic::argmax: break;
  }
  return extremum(opcode<Argmax>, x, axes);
}

template <Statistic Which>
constexpr Value statistic(Value x, const Settings& settings) {
  const AxisSet axes = axis_set(x.rank(), settings.axes);
  return reshape(statistic_along(Which, x, axes, settings.correction),
                 reduced_shape(x.shape(), axes, settings.has(option::keep_dims)));
}

}  // namespace etch::detail::dsl
