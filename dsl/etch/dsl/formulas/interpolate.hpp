// Resampling, one axis at a time. Positions are exact fractions, so no cell depends on rounding.
#pragma once

#include <etch/dsl/rules.hpp>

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

constexpr Fraction scale_along(const Settings& settings, int axis) {
  if (!settings.has(option::scale_factor)) return {0, 0};
  const double scale = settings.scale_factor.items[settings.scale_factor.count == 1 ? 0 : axis];
  return scale > 0 ? fraction_of(scale) : Fraction{0, 0};
}

constexpr Outcome interpolate_rule(const Shape& input, const Settings& settings) {
  const bool scaled = settings.has(option::scale_factor);
  if (!settings.only(option::size | option::scale_factor | option::resampling |
                     option::align_corners) ||
      scaled == settings.has(option::size) ||
      (settings.has(option::align_corners) && settings.map != AxisMap::Rule::linear)) {
    return refuse(Fault::option);
  }
  if (input.rank < 3 || input.rank > 5) return refuse(Fault::rank);
  const int given = scaled ? settings.scale_factor.count : settings.size.count;
  if (given != 1 && given != input.rank - 2) return refuse(Fault::option_length);
  Outcome result = accept(input);
  for (int axis = 2; axis < input.rank; ++axis) {
    const Fraction scale = scale_along(settings, axis - 2);
    Dim& dim = result.shape.dims[axis];
    if (dim.is(0)) return refuse(Fault::empty);
    if (!scaled) {
      dim = fixed(along(settings.size, axis - 2, 0));
    } else if (scale.denominator == 0) {
      return refuse(Fault::option_value);
    } else if (dim.is_static()) {
      dim = fixed(dim.offset * scale.numerator / scale.denominator);
    } else if (scale.denominator == 1) {
      dim = dim * fixed(scale.numerator);
    } else {
      return refuse(Fault::runtime_extent);
    }
    if (dim.is_static() && dim.offset < 1) return refuse(Fault::option_value);
  }
  return result;
}

/// The last axis goes first, while a growing image is still small: its lines are the shortest.
constexpr Value interpolate(Value x, const Settings& settings, const Shape& result) {
  const auto rule = settings.has(option::align_corners) ? AxisMap::Rule::linear_aligned
                    : settings.has(option::resampling)  ? settings.map
                                                        : AxisMap::Rule::nearest;
  const Shape input = x.shape();
  for (int axis = result.rank - 1; axis >= 2; --axis) {
    const Fraction scale = scale_along(settings, axis - 2);
    if (input.dims[axis] == result.dims[axis] && scale.numerator == scale.denominator) continue;
    x = map_axis(x, axis, result.dims[axis], {rule, {}, scale.numerator, scale.denominator});
  }
  return x;
}

}  // namespace etch::detail::dsl
