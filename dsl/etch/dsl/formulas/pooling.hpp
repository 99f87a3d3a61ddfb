// Max and average pooling, with fixed and with adaptive windows.
#pragma once

#include <etch/dsl/formulas/statistics.hpp>

namespace etch::detail::dsl {

constexpr WindowOptions pool_window(int rank, const Settings& settings) {
  WindowOptions options = window_options(rank - 2, settings.kernel, settings.kernel, settings);
  options.window.ignores_nan = settings.has(option::ignore_nan);
  return options;
}

inline constexpr option::Set pool_options =
    option::kernel | option::stride | option::padding | option::ceil_mode;

/// `spatial.items[0]` is the number of spatial axes.
template <option::Kind... Own>
constexpr Outcome pool_rule(Algebra& algebra, const Numbers& spatial, const Shape& input,
                            const Settings& settings) {
  if (!settings.only((pool_options | ... | Own))) return refuse(ShapeError::option);
  if (input.rank != spatial.items[0] + 2) return refuse(ShapeError::rank);
  const WindowOptions options = pool_window(input.rank, settings);
  if (options.pads_first) return refuse(ShapeError::runtime_extent);
  for (const WindowAxis& axis : options.window.axes) {
    if (axis.padding > axis.kernel / 2) return refuse(ShapeError::padding);
  }
  return slide(algebra, input, options, settings.has(option::ceil_mode));
}

constexpr Outcome adaptive_pool_rule(const Numbers& spatial, const Shape& input,
                                     const Shape& sizes) {
  if (input.rank != spatial.items[0] + 2) return refuse(ShapeError::rank);
  if (sizes.rank != 1 && sizes.rank != input.rank - 2) return refuse(ShapeError::option_length);
  Outcome result = accept(input);
  for (int axis = 2; axis < input.rank; ++axis) {
    if (input.dims[axis].is(0)) return refuse(ShapeError::empty);
    result.shape.dims[axis] = along(sizes, axis - 2);
    if (is_below(result.shape.dims[axis], 1)) return refuse(ShapeError::option_value);
  }
  return result;
}

constexpr Value pool_maxima(Value x, const Window& window, const Shape& result) {
  // Pooling first leaves less to do, forward and backward.
  if (rules[x.op()].commutes_with_max && always_chooses(window)) {
    return pointwise(x.op(), x.type(), pool_maxima(x.operand(0), window, result));
  }
  return window_maxima(x, window, result);
}

constexpr Value max_pool(Value x, const Settings& settings, const Shape& result) {
  return pool_maxima(x, pool_window(result.rank, settings).window, result);
}

constexpr Value adaptive_max_pool(Value x, const Shape& result) {
  const Shape input = x.shape();
  Window window;
  for (int axis = 2; axis < input.rank; ++axis) {
    x.graph->require_elements(input.dims[axis]);
    window.axes[window_axes - input.rank + axis].adaptive = true;
  }
  return pool_maxima(x, window, result);
}

/// A window's average and its divisor are both products over the axes, so each axis goes alone.
constexpr Value avg_pool(Value x, const Settings& settings, const Shape& result) {
  const Window window = pool_window(result.rank, settings).window;
  const auto rule =
      settings.count_include_pad ? AxisMap::Rule::padded_average : AxisMap::Rule::average;
  for (int axis = 2; axis < result.rank; ++axis) {
    const WindowAxis& cells = window.axes[window_axes - result.rank + axis];
    if (cells.kernel * cells.stride > 1) x = map_axis(x, result.dims[axis], {axis, {rule, cells}});
  }
  return x;
}

constexpr Value adaptive_avg_pool(Value x, const Shape& result) {
  const Shape input = x.shape();
  AxisSet whole = 0;
  for (int axis = 2; axis < result.rank; ++axis) {
    x.graph->require_elements(input.dims[axis]);
    if (result.dims[axis].is(1)) whole |= 1U << axis;
  }
  if (whole != 0) x = mean(x, whole);
  for (int axis = 2; axis < result.rank; ++axis) {
    if (contains(whole, axis) || input.dims[axis] == result.dims[axis]) continue;
    x = map_axis(x, result.dims[axis], {axis, {AxisMap::Rule::average, {.adaptive = true}}});
  }
  return x;
}

}  // namespace etch::detail::dsl
