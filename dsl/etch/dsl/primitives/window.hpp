// What convolution and pooling share: reading a `Window` from options, and its output's shape.
#pragma once

#include <etch/dsl/graph/primitive.hpp>
#include <etch/dsl/graph/settings.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::dsl {

inline constexpr option::Set padding_options =
    option::padding | option::pad_before | option::pad_after | option::same_padding;

struct WindowOptions {
  ShapeError error;
  Window window;
  Index padding_after[window_axes];
};

/// In place of an operand's number.
inline constexpr int the_result = -1;

/// The base of the primitives with a window, whose sizes are left out of their parameters. Those
/// are the sizes of operand `Image`, which the window slides over, and of operand `Positions`.
template <Derivative D, int Image, int Positions>
struct Windowed : Primitive<Kind::kernel, D, Window> {
  static constexpr int image = Image;
  static constexpr int positions = Positions;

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

/// `strides` is the default where `settings` has none.
constexpr WindowOptions window_options(int axes, const Numbers& kernel, const Numbers& strides,
                                       const Settings& settings) {
  WindowOptions result{};
  const Numbers* const lists[] = {&kernel,           &settings.stride,     &settings.dilation,
                                  &settings.padding, &settings.pad_before, &settings.pad_after};
  for (const Numbers* list : lists) {
    if (list->count > 1 && list->count != axes) return {ShapeError::option_length, {}, {}};
  }
  const bool same = settings.has(option::same_padding);
  const bool uneven = settings.has(option::pad_before | option::pad_after);
  if (int{same} + int{uneven} + int{settings.has(option::padding)} > 1)
    result.error = ShapeError::padding;
  result.window.groups = settings.groups;
  for (int a = 0; a < axes; ++a) {
    WindowAxis& axis = result.window.axes[window_axes - axes + a];
    Index& after = result.padding_after[window_axes - axes + a];
    axis.kernel = along(kernel, a, 0);
    axis.stride = along(settings.stride, a, along(strides, a, 1));
    axis.dilation = along(settings.dilation, a, 1);
    axis.padding = along(settings.pad_before, a, along(settings.padding, a, 0));
    after = along(settings.pad_after, a, along(settings.padding, a, 0));
    if (axis.kernel < 1 || axis.stride < 1 || axis.dilation < 1 || axis.padding < 0 || after < 0 ||
        settings.groups < 1) {
      return {ShapeError::option_value, {}, {}};
    }
    if (same) {
      axis.padding = (axis.span(1) - 1) / 2;
      after = axis.span(1) - 1 - axis.padding;
      if (axis.stride != 1) result.error = ShapeError::padding;
    }
  }
  return result;
}

/// `input` with each spatial extent replaced by the number of windows along it.
constexpr Outcome slide(const Shape& input, const WindowOptions& options, bool ceil_mode) {
  if (options.error != ShapeError::none) return refuse(options.error);
  Outcome result = accept(input);
  for (int a = 2; a < input.rank; ++a) {
    const int place = window_axes - input.rank + a;
    const WindowAxis& axis = options.window.axes[place];
    Dim& dim = result.shape.dims[a];
    const Dim room = dim + fixed(axis.padding + options.padding_after[place] - axis.span(1));
    if (!dim.is_static()) {
      if (axis.stride != 1) return refuse(ShapeError::runtime_extent);
      dim = room + fixed(1);
      continue;
    }
    const Index reach = room.offset + (ceil_mode ? axis.stride - 1 : 0);
    if (reach < 0) return refuse(ShapeError::window);
    Index windows = reach / axis.stride + 1;
    if (ceil_mode && axis.source(windows - 1, 0) >= dim.offset) --windows;
    dim = fixed(windows);
  }
  return result;
}

}  // namespace etch::detail::dsl
