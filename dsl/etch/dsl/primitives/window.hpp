// What convolution and pooling share: reading a `Window` from options, and its output's shape.
#pragma once

#include <etch/dsl/graph/primitive.hpp>
#include <etch/dsl/graph/settings.hpp>
#include <etch/dsl/primitives/reshaping.hpp>
#include <etch/dsl/primitives/slicing.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::dsl {

inline constexpr option::Set padding_options =
    option::padding | option::pad_before | option::pad_after | option::same_padding;

struct WindowOptions {
  ShapeError error;
  Window window;
  Index padding_after[window_axes];
  /// If any padding is a run-time extent, all of it is here, and is added to the image first.
  bool pads_first;
  Dim before[window_axes];
  Dim after[window_axes];
};

/// As `Window::groups` in a graph: their number is a run-time extent, and follows from the weight.
inline constexpr Index runtime_groups = 0;

constexpr WindowOptions no_window(ShapeError error) { return {error, {}, {}, false, {}, {}}; }

/// The shape of a node with the batch joined to one of its axes.
constexpr ListId joined_shape(const Batch& b, int axis = 0) {
  Shape shape = b.y.shape();
  shape.dims[axis] = b.y.graph->extents.multiply(b.size, shape.dims[axis]);
  return b.y.intern(shape);
}

/// In place of an operand's number.
inline constexpr int the_result = -1;

/// The base of the primitives with a window, whose sizes are left out of their parameters. Those
/// are the sizes of operand `Image`, which the window slides over, and of operand `Positions`.
template <Derivative D, int Image, int Positions>
struct Windowed : Primitive<Kind::kernel, D, Window> {
  static constexpr int image = Image;
  static constexpr int positions = Positions;

  /// The batch joins the images' own.
  static constexpr Value batch(const Batch& b) {
    const Value first = join_axes(b.full(0), 0);
    const Value second = b.count > 1 ? join_axes(b.full(1), 0) : Value{};
    return reshape_to(b.node(joined_shape(b), b.y.attribute(), first, second), b.shape());
  }

  /// An empty signal may give an empty result, as an empty batch does.
  static constexpr bool leaves_no_cell(const Shape& result, const Window& window,
                                       const auto& size_of) {
    for (int axis = 2; axis < result.rank; ++axis) {
      const Dim& dim = result.dims[axis];
      const bool may_be_empty = !window.axes[window_axes - 1].adaptive && size_of.are_all_zero(dim);
      if (size_of(dim) < (may_be_empty ? 0 : 1)) return true;
    }
    return false;
  }

  static void describe(auto& text, const Window& window) {
    const auto add = [&](const char* name, Index WindowAxis::* member, Index usual) {
      Numbers values{};
      bool differs = false;
      for (int a = window_axes + 2 - text.rank; a < window_axes; ++a) {
        values.push(window.axes[a].*member);
        differs = differs || window.axes[a].*member != usual;
      }
      if (differs) text.setting(name, values);
    };
    const bool adaptive = window.axes[window_axes - 1].adaptive;
    if (adaptive) text.word("adaptive");
    if (!adaptive) add("kernel", &WindowAxis::kernel, -1);
    add("stride", &WindowAxis::stride, 1);
    add("padding", &WindowAxis::padding, 0);
    add("dilation", &WindowAxis::dilation, 1);
    if (window.groups > 1) text.setting("groups", window.groups);
    if (window.ignores_nan) text.word("ignore_nan");
  }
};

/// Whether max pooling finds a cell in every window. Padding is at most half a kernel, so only a
/// dilated window can miss the image.
constexpr bool always_chooses(const Window& window) {
  return !window.ignores_nan &&
         window.axes[0].dilation * window.axes[1].dilation * window.axes[2].dilation == 1;
}

/// An option's number for one axis.
constexpr Index along(const Numbers& numbers, int axis, Index otherwise) {
  return numbers.count == 0 ? otherwise : numbers.items[numbers.count == 1 ? 0 : axis];
}

constexpr Dim along(const Shape& extents, int axis, const Dim& otherwise = fixed(0)) {
  return extents.rank == 0 ? otherwise : extents.dims[extents.rank == 1 ? 0 : axis];
}

/// `strides` is the default where `settings` has none.
constexpr WindowOptions window_options(int axes, const Numbers& kernel, const Numbers& strides,
                                       const Settings& settings) {
  WindowOptions result{};
  for (const int count :
       {kernel.count, settings.stride.count, settings.dilation.count, settings.padding.rank,
        settings.pad_before.rank, settings.pad_after.rank}) {
    if (count > 1 && count != axes) return no_window(ShapeError::option_length);
  }
  const bool same = settings.has(option::same_padding);
  const bool uneven = settings.has(option::pad_before | option::pad_after);
  if (int{same} + int{uneven} + int{settings.has(option::padding)} > 1)
    result.error = ShapeError::padding;
  result.window.groups = settings.groups.is_static() ? settings.groups.offset : runtime_groups;
  result.pads_first = !settings.padding.is_static() || !settings.pad_before.is_static() ||
                      !settings.pad_after.is_static();
  for (int a = 0; a < axes; ++a) {
    const int place = window_axes - axes + a;
    WindowAxis& axis = result.window.axes[place];
    Index& after = result.padding_after[place];
    axis.kernel = along(kernel, a, 0);
    axis.stride = along(settings.stride, a, along(strides, a, 1));
    axis.dilation = along(settings.dilation, a, 1);
    const Dim front = along(settings.pad_before, a, along(settings.padding, a));
    const Dim back = along(settings.pad_after, a, along(settings.padding, a));
    if (axis.kernel < 1 || axis.stride < 1 || axis.dilation < 1 || is_below(front, 0) ||
        is_below(back, 0) || is_below(settings.groups, 1)) {
      return no_window(ShapeError::option_value);
    }
    if (result.pads_first) {
      result.before[place] = front;
      result.after[place] = back;
    } else {
      axis.padding = front.offset;
      after = back.offset;
    }
    if (same) {
      axis.padding = (axis.span(1) - 1) / 2;
      after = axis.span(1) - 1 - axis.padding;
      if (axis.stride != 1) result.error = ShapeError::padding;
    }
  }
  return result;
}

/// `image` with the padding that its window leaves to be added first.
constexpr Shape padded_shape(Algebra& algebra, Shape image, const WindowOptions& options) {
  for (int a = 2; options.pads_first && a < image.rank; ++a) {
    const int place = window_axes - image.rank + a;
    image.dims[a] =
        algebra.add(image.dims[a], algebra.add(options.before[place], options.after[place]));
  }
  return image;
}

constexpr Value pad_first(Value image, const WindowOptions& options) {
  if (!options.pads_first) return image;
  const Shape shape = padded_shape(image.graph->extents, image.shape(), options);
  for (int a = 2; a < shape.rank; ++a)
    image = widen(image, a, options.before[window_axes - shape.rank + a], shape.dims[a]);
  return image;
}

/// The transpose of `pad_first`.
constexpr Value crop_last(Value padded, const WindowOptions& options, const Shape& image) {
  for (int a = 2; options.pads_first && a < image.rank; ++a)
    padded = narrow(padded, a, options.before[window_axes - image.rank + a], image.dims[a]);
  return padded;
}

/// `input` with each spatial extent replaced by the number of windows along it. With `ceil_mode`,
/// the last may reach beyond the padding, but must begin before the input ends.
constexpr Outcome slide(Algebra& algebra, const Shape& input, const WindowOptions& options,
                        bool ceil_mode) {
  if (options.error != ShapeError::none) return refuse(options.error);
  Outcome result = accept(padded_shape(algebra, input, options));
  for (int a = 2; a < input.rank; ++a) {
    const int place = window_axes - input.rank + a;
    const WindowAxis& axis = options.window.axes[place];
    Index shift = axis.padding + options.padding_after[place] - axis.span(1) + axis.stride;
    if (ceil_mode) shift = axis.stride - 1 + (shift < axis.padding ? shift : axis.padding);
    Dim& dim = result.shape.dims[a];
    dim = dim + fixed(shift);
    if (axis.stride > 1) dim = algebra.divide(dim, axis.stride);
    if (is_below(dim, 1)) return refuse(ShapeError::window);
  }
  return result;
}

}  // namespace etch::detail::dsl
