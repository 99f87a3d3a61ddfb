// Resampling, one axis at a time. Sizes and nearest cells are rounded as PyTorch rounds them on a
// CPU. Linear positions are exact fractions, since floats cannot tell those of a long signal apart.
#pragma once

#include <etch/dsl/formulas/sampling.hpp>

namespace etch::detail::dsl {

struct Fraction {
  Index numerator;
  Index denominator;
};

/// The simplest fraction that equals a positive number, so that 0.6 means 3/5 and 1.0 / 3 a third.
/// These are the convergents of its continued fraction.
constexpr Fraction fraction_of(double number) {
  constexpr double limit = 1 << 30;
  Fraction previous{0, 1};
  Fraction best{1, 0};
  for (double rest = number; rest < limit;) {
    const auto whole = static_cast<Index>(rest);
    const Fraction next{whole * best.numerator + previous.numerator,
                        whole * best.denominator + previous.denominator};
    const auto numerator = static_cast<double>(next.numerator);
    const auto denominator = static_cast<double>(next.denominator);
    if (numerator > limit || denominator > limit) break;
    previous = best;
    best = next;
    if (numerator / denominator == number || rest == static_cast<double>(whole)) break;
    rest = 1 / (rest - static_cast<double>(whole));
  }
  return best;
}

constexpr double factor_along(const Settings& settings, int axis) {
  if (!settings.has(option::scale_factor)) return 0;
  return settings.scale_factor.items[settings.scale_factor.count == 1 ? 0 : axis];
}

constexpr Fraction scale_along(const Settings& settings, int axis) {
  const double factor = factor_along(settings, axis);
  return factor > 0 ? fraction_of(factor) : Fraction{0, 0};
}

constexpr Outcome interpolate_rule(Algebra& algebra, const Shape& input, const Settings& settings) {
  const bool scaled = settings.has(option::scale_factor);
  if (!settings.only(option::size | option::scale_factor | option::resampling |
                     option::align_corners) ||
      scaled == settings.has(option::size) ||
      (settings.has(option::align_corners) && settings.resampling < Resampling::linear)) {
    return refuse(ShapeError::option);
  }
  if (input.rank < 3 || input.rank > 5) return refuse(ShapeError::rank);
  const int given = scaled ? settings.scale_factor.count : settings.size.rank;
  if (given != 1 && given != input.rank - 2) return refuse(ShapeError::option_length);
  Outcome result = accept(input);
  for (int axis = 2; axis < input.rank; ++axis) {
    const Fraction scale = scale_along(settings, axis - 2);
    Dim& dim = result.shape.dims[axis];
    if (dim.is(0)) return refuse(ShapeError::empty);
    if (!scaled) {
      dim = along(settings.size, axis - 2);
    } else if (scale.denominator == 0) {
      return refuse(ShapeError::option_value);
    } else if (dim.is_static()) {
      const double size = static_cast<double>(dim.offset) * factor_along(settings, axis - 2);
      dim = fixed(static_cast<Index>(size));
    } else {
      dim = algebra.divide(dim * fixed(scale.numerator), scale.denominator);
    }
    if (is_below(dim, 1)) return refuse(ShapeError::option_value);
  }
  return result;
}

/// One axis by cubic convolution. The positions are computed in double.
constexpr Value resample_cubic(Value x, int axis, const Dim& size, const Settings& settings) {
  Graph* graph = x.graph;
  graph->require_elements(x.shape().dims[axis]);
  graph->require_elements(size);
  const Value from = extent_value(graph, DType::f64, x.shape().dims[axis]);
  const Value to = extent_value(graph, DType::f64, size);
  const Value cell = iota(graph, DType::f64, {1, {size}});
  const double factor = factor_along(settings, axis - 2);
  const Value point = settings.has(option::align_corners)
                          ? cell * (from - 1) / binary<Maximum>(to - 1, number(to, 1))
                          : (cell + 0.5) * (factor > 0 ? number(to, 1 / factor) : from / to) - 0.5;
  const Value whole = unary<Floor>(point);
  const Value rows = move_axis(x, axis, 0);  // which are taken whole
  Value total{};
  for (int tap = -1; tap <= 2; ++tap) {
    const Value source = cast(within(whole + tap, from - 1), DType::i64);
    const Value weight = cast(cubic_weight(point - whole, tap), x.type());
    const Value term = take_along(rows, 0, source) * along_axis(weight, 0, x.rank());
    total = tap == -1 ? term : total + term;
  }
  return move_axis(total, 0, axis);
}

constexpr AxisMap::Rule resampling_rule(const Settings& settings) {
  if (settings.resampling == Resampling::nearest) return AxisMap::Rule::nearest;
  if (settings.resampling == Resampling::nearest_exact) return AxisMap::Rule::nearest_exact;
  return settings.has(option::align_corners) ? AxisMap::Rule::linear_aligned
                                             : AxisMap::Rule::linear;
}

/// The last axis goes first, while a growing image is still small: its lines are the shortest.
constexpr Value interpolate(Value x, const Settings& settings, const Shape& result) {
  const Shape input = x.shape();
  const auto rounding =
      x.type() == DType::f64 ? AxisMap::Rounding::doubles : AxisMap::Rounding::floats;
  const Dim sides =
      result.rank == 4 ? x.graph->extents.add(result.dims[2], result.dims[3]) : fixed(-1);
  for (int axis = result.rank - 1; axis >= 2; --axis) {
    const Fraction scale = scale_along(settings, axis - 2);
    if (input.dims[axis] == result.dims[axis] && scale.numerator == scale.denominator) continue;
    if (settings.resampling == Resampling::cubic) {
      x = resample_cubic(x, axis, result.dims[axis], settings);
    } else {
      const AxisMap map{
          resampling_rule(settings), {}, scale.numerator, scale.denominator, rounding};
      x = map_axis(x, result.dims[axis], {axis, map, fixed(0), sides});
    }
  }
  return x;
}

}  // namespace etch::detail::dsl
