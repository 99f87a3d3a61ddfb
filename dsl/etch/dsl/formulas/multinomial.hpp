// Draws of categories, from weights along the last axis and uniform doubles.
#pragma once

#include <etch/dsl/formulas/numbers.hpp>

namespace etch::detail::dsl {

constexpr Outcome multinomial_rule(Shape weights, const Numbers& count, const Settings& settings) {
  if (!settings.only(option::replacement)) return refuse(ShapeError::option);
  if (weights.rank == 0 || weights.rank == max_rank) return refuse(ShapeError::rank);
  Dim& categories = weights.dims[weights.rank - 1];
  const Index needed = settings.has(option::replacement) ? 1 : count.items[0];
  if (count.items[0] < 1 || is_below(categories, needed)) return refuse(ShapeError::option_value);
  categories = fixed(count.items[0]);
  return accept(weights);
}

/// Zeros, one for each row. The call throws unless the row has `needed` weights above 0, and none
/// that is negative or not finite.
constexpr Value zeros_if_drawable(Value weights, Index needed) {
  const AxisSet last = 1U << (weights.rank() - 1);
  const Value zero = number(weights, 0);
  const Value wrong = binary<Or>(unary<Not>(greater_equal(weights, zero)), is_infinite(weights));
  const Value faults = sum(cast(wrong, DType::i64), last);
  const Value positive = sum(cast(greater(weights, zero), DType::i64), last);
  const Value too_few = less(positive, number(positive, static_cast<double>(needed)));
  return zeros_unless(binary<Or>(greater(faults, number(faults, 0)), too_few),
                      IndexRole::distribution);
}

/// `chances` has the weights' shape. Each category arrives after an exponential time whose rate is
/// its weight, and the first ones are drawn.
constexpr Value draw_distinct(Value weights, Value chances, const Shape& result) {
  const Value rates = cast(weights, DType::f64);
  const Value speeds = select(greater(rates, number(rates, 0)),
                              rates / unary<Abs>(unary<Log1p>(-chances)), number(rates, -1));
  const Value drawn = sorted_positions<true>(speeds, {1, {-1}}, result);
  return drawn + zeros_if_drawable(weights, result.dims[result.rank - 1].offset);
}

/// `chances` has the result's shape. A draw counts the running totals that its chance has reached.
constexpr Value draw_with_replacement(Value weights, Value chances, const Shape& result) {
  const int last = weights.rank() - 1;
  const Value totals = cumsum(cast(weights, DType::f64), last);
  const Value goals = chances * reduce(opcode<Max>, totals, 1U << last);
  const Value column = reshape(goals, unsqueeze_rule(result, {1, {-1}}).shape);
  const Value row = reshape(totals, unsqueeze_rule(totals.shape(), {1, {-2}}).shape);
  const Value drawn = reshape(sum(cast(less_equal(row, column), DType::i64), 2U << last), result);
  return drawn + zeros_if_drawable(weights, 1);
}

}  // namespace etch::detail::dsl
