// Resampling, one axis at a time. Sizes and nearest cells are rounded as PyTorch rounds them on a
// CPU. Linear positions are exact fractions, since floats cannot tell those of a long signal apart.
#pragma once

#include <etch/dsl/primitives/table.hpp>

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

constexpr Outcome interpolate_rule(const Shape& input, const Settings& settings) {
  const bool scaled = settings.has(option::scale_factor);
  if (!settings.only(option::size | option::scale_factor | option::resampling |
                     option::align_corners) ||
      scaled == settings.has(option::size) ||
      (settings.has(option::align_corners) && settings.map != AxisMap::Rule::linear)) {
    return refuse(ShapeError::option);
  }
  if (input.rank < 3 || input.rank > 5) return refuse(ShapeError::rank);
  const int given = scaled ? settings.scale_factor.count : settings.size.count;
  if (given != 1 && given != input.rank - 2) return refuse(ShapeError::option_length);
  Outcome result = accept(input);
  for (int axis = 2; axis < input.rank; ++axis) {
    const Fraction scale = scale_along(settings, axis - 2);
    Dim& dim = result.shape.dims[axis];
    if (dim.is(0)) return refuse(ShapeError::empty);
    if (!scaled) {
      dim = fixed(along(settings.size, axis - 2, 0));
    } else if (scale.denominator == 0) {
      return refuse(ShapeError::option_value);
    } else if (dim.is_static()) {
      const double size = static_cast<double>(dim.offset) * factor_along(settings, axis - 2);
      dim = fixed(static_cast<Index>(size));
    } else if (scale.denominator == 1) {
      dim = dim * fixed(scale.numerator);
    } else {
      return refuse(ShapeError::runtime_extent);
    }
    if (dim.is_static() && dim.offset < 1) return refuse(ShapeError::option_value);
  }
  return result;
}

constexpr AxisMap::Rounding rounding_for(DType type, const Shape& result) {
  const Dim sides = result.dims[2] + result.dims[result.rank - 1];
  if (result.rank == 4 && sides.is_static() && sides.offset <= 128)
    return AxisMap::Rounding::small_image;
  return type == DType::f64 ? AxisMap::Rounding::doubles : AxisMap::Rounding::floats;
}

/// Whether PyTorch goes by the ratio of the sizes, whatever the scale factor.
constexpr bool ignores_factor(const AxisMap& map, const Dim& from, const Dim& to) {
  if (map.rule == AxisMap::Rule::linear) return to == from;
  return map.rule == AxisMap::Rule::nearest && map.rounding == AxisMap::Rounding::small_image &&
         (to == from || to == from * fixed(2));
}

/// The last axis goes first, while a growing image is still small: its lines are the shortest.
constexpr Value interpolate(Value x, const Settings& settings, const Shape& result) {
  const auto rule = settings.has(option::align_corners) ? AxisMap::Rule::linear_aligned
                    : settings.has(option::resampling)  ? settings.map
                                                        : AxisMap::Rule::nearest;
  const Shape input = x.shape();
  for (int axis = result.rank - 1; axis >= 2; --axis) {
    const Fraction scale = scale_along(settings, axis - 2);
    AxisMap map{rule, {}, scale.numerator, scale.denominator, rounding_for(x.type(), result)};
    if (ignores_factor(map, input.dims[axis], result.dims[axis]))
      map.numerator = map.denominator = 0;
    if (input.dims[axis] == result.dims[axis] && map.numerator == map.denominator) continue;
    x = map_axis(x, axis, result.dims[axis], map);
  }
  return x;
}

}  // namespace etch::detail::dsl
