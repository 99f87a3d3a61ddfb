// im2col and its adjoint. In the graph, columns are [batch, channels * taps, windows...].
#pragma once

#include <etch/dsl/primitives/reshaping.hpp>
#include <etch/dsl/primitives/window.hpp>

namespace etch::detail::dsl {

struct Unfold : Windowed<Derivative::linear, 0, the_result> {
  static constexpr const char* name = "unfold";

  static Misfit misfit(const Shape& /*operand*/, const Shape& result, const Window& window,
                       const auto& size_of) {
    return {leaves_no_cell(result, window, size_of) ? name : nullptr};
  }
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<Fold>(y, k, d); }
};

struct Fold : Windowed<Derivative::linear, the_result, 0> {
  static constexpr const char* name = "fold";

  static Misfit misfit(const Shape& columns, const Shape& /*result*/, const Window& window,
                       const auto& size_of) {
    return {leaves_no_cell(columns, window, size_of) ? name : nullptr, "no window fits in Size"};
  }
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<Unfold>(y, k, d); }
};

inline constexpr option::Set unfold_options =
    option::kernel | option::stride | option::dilation | padding_options;

constexpr WindowOptions unfold_window(const Shape& image, const Settings& settings) {
  return window_options(image.rank - 2, settings.kernel, {}, settings);
}

constexpr Outcome columns_of(Algebra& algebra, const Shape& image, const Settings& settings) {
  const WindowOptions options = unfold_window(image, settings);
  Outcome result = slide(algebra, image, options, false);
  result.shape.dims[1] = result.shape.dims[1] * fixed(options.window.taps());
  return result;
}

constexpr Outcome unfold_rule(Algebra& algebra, const Shape& image, const Settings& settings) {
  if (!settings.only(unfold_options)) return refuse(ShapeError::option);
  if (image.rank < 3 || image.rank > 2 + window_axes) return refuse(ShapeError::rank);
  const Outcome columns = columns_of(algebra, image, settings);
  if (columns.error != ShapeError::none) return columns;
  return flatten_rule(algebra, columns.shape, {2, {2, -1}});
}

/// As in PyTorch, a `Size` of one number is for two axes, unless the kernel has three. It is for
/// one if only a signal has as many windows as the columns.
constexpr Outcome fold_rule(Algebra& algebra, const Shape& columns, const Settings& settings) {
  if (!settings.only(unfold_options | option::size) || !settings.has(option::size)) {
    return refuse(ShapeError::option);
  }
  if (columns.rank != 3) return refuse(ShapeError::rank);
  if (settings.size.rank > window_axes) return refuse(ShapeError::option_length);
  const auto over = [&](int axes) {
    Shape image{2, {columns.dims[0]}};
    for (int axis = 0; axis < axes; ++axis) {
      image.push(along(settings.size, axis));
      if (is_below(image.dims[axis + 2], 1)) return refuse(ShapeError::option_value);
    }
    const WindowOptions options = unfold_window(image, settings);
    if (options.error != ShapeError::none) return refuse(options.error);
    image.dims[1] = columns.dims[1] / fixed(options.window.taps());
    if (!image.dims[1].is_valid()) return refuse(ShapeError::channels);
    const Outcome windows = slide(algebra, image, options, false);
    if (windows.error != ShapeError::none) return windows;
    const bool fits = algebra.count(windows.shape, 2, image.rank) == columns.dims[2];
    return fits ? accept(image) : refuse(ShapeError::mismatch);
  };
  if (settings.size.rank > 1) return over(settings.size.rank);
  const Outcome usual = over(settings.kernel.count == 3 ? 3 : 2);
  if (usual.error == ShapeError::none) return usual;
  const Outcome signal = over(1);
  return signal.error == ShapeError::none ? signal : usual;
}

constexpr Value unfold(Value x, const Settings& settings, const Shape& result) {
  const Shape image = x.shape();
  const WindowOptions options = unfold_window(image, settings);
  const ListId columns = x.intern(columns_of(x.graph->extents, image, settings).shape);
  return reshape(emit<Unfold>(columns, options.window, pad_first(x, options)), result);
}

constexpr Value fold(Value x, const Settings& settings, const Shape& result) {
  Algebra& algebra = x.graph->extents;
  const WindowOptions options = unfold_window(result, settings);
  const Value columns = reshape(x, columns_of(algebra, result, settings).shape);
  const ListId padded = x.intern(padded_shape(algebra, result, options));
  return crop_last(emit<Fold>(padded, options.window, columns), options, result);
}

}  // namespace etch::detail::dsl
