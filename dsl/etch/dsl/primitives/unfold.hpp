// im2col and its adjoint. In the graph, columns are [batch, channels * taps, rows, columns].
#pragma once

#include <etch/dsl/primitives/reshaping.hpp>
#include <etch/dsl/primitives/window.hpp>

namespace etch::detail::dsl {

struct Unfold : Windowed<Derivative::linear, 0, the_result> {
  static constexpr const char* name = "unfold";
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<Fold>(y, k, d); }
};

struct Fold : Windowed<Derivative::linear, the_result, 0> {
  static constexpr const char* name = "fold";
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<Unfold>(y, k, d); }
};

inline constexpr option::Set unfold_options =
    option::kernel | option::stride | option::dilation | padding_options;

constexpr WindowOptions unfold_window(const Settings& settings) {
  return window_options(2, settings.kernel, {}, settings);
}

constexpr Outcome columns_of(const Shape& image, const Settings& settings) {
  const WindowOptions options = unfold_window(settings);
  Outcome result = slide(image, options, false);
  result.shape.dims[1] = result.shape.dims[1] * fixed(options.window.taps());
  return result;
}

constexpr Outcome unfold_rule(const Shape& image, const Settings& settings) {
  if (!settings.only(unfold_options)) return refuse(ShapeError::option);
  if (image.rank != 4) return refuse(ShapeError::rank);
  const Outcome columns = columns_of(image, settings);
  return columns.error == ShapeError::none ? flatten_rule(columns.shape, {2, {2, 3}}) : columns;
}

constexpr Outcome fold_rule(const Shape& columns, const Settings& settings) {
  if (!settings.only(unfold_options | option::size) || !settings.has(option::size)) {
    return refuse(ShapeError::option);
  }
  if (columns.rank != 3) return refuse(ShapeError::rank);
  if (settings.size.count > 2) return refuse(ShapeError::option_length);
  const WindowOptions options = unfold_window(settings);
  if (options.error != ShapeError::none) return refuse(options.error);
  Shape image{2, {columns.dims[0], columns.dims[1] / fixed(options.window.taps())}};
  if (!image.dims[1].is_valid()) return refuse(ShapeError::channels);
  for (int axis = 0; axis < 2; ++axis) {
    if (along(settings.size, axis, 0) < 1) return refuse(ShapeError::option_value);
    image.push(fixed(along(settings.size, axis, 0)));
  }
  const Outcome windows = slide(image, options, false);
  if (windows.error != ShapeError::none) return windows;
  return windows.shape.count(2, 4) == columns.dims[2] ? accept(image)
                                                      : refuse(ShapeError::mismatch);
}

constexpr Value unfold(Value x, const Settings& settings, const Shape& result) {
  const ListId columns = x.intern(columns_of(x.shape(), settings).shape);
  return reshape(emit<Unfold>(columns, unfold_window(settings).window, x), result);
}

constexpr Value fold(Value x, const Settings& settings, const Shape& result) {
  const Value columns = reshape(x, columns_of(result, settings).shape);
  return emit<Fold>(x.intern(result), unfold_window(settings).window, columns);
}

}  // namespace etch::detail::dsl
