// Convolution. The sum of x * w * y over a window's terms is linear in each of the three, and each
// primitive is its derivative in one of them. So each one's transposes are the other two.
#pragma once

#include <etch/dsl/primitives/window.hpp>

namespace etch::detail::dsl {

/// (input, weight) to output.
struct Conv : Windowed<Derivative::linear, 0, the_result> {
  static constexpr const char* name = "conv";
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? adjoint<ConvInputGradient>(y, k, d, y.operand(1))
                  : adjoint<ConvWeightGradient>(y, k, y.operand(0), d);
  }
};

/// (output, weight) to input.
struct ConvInputGradient : Windowed<Derivative::linear, the_result, 0> {
  static constexpr const char* name = "conv_input_gradient";
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? adjoint<Conv>(y, k, d, y.operand(1))
                  : adjoint<ConvWeightGradient>(y, k, d, y.operand(0));
  }
};

/// (input, output) to weight.
struct ConvWeightGradient : Windowed<Derivative::linear, 0, 1> {
  static constexpr const char* name = "conv_weight_gradient";
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? adjoint<ConvInputGradient>(y, k, y.operand(1), d)
                  : adjoint<Conv>(y, k, y.operand(0), d);
  }
};

inline constexpr option::Set conv_options =
    option::stride | option::dilation | option::groups | padding_options;

constexpr WindowOptions conv_window(const Shape& weight, const Settings& settings) {
  Numbers kernel{};
  for (int axis = 2; axis < weight.rank; ++axis) kernel.push(weight.dims[axis].offset);
  return window_options(weight.rank - 2, kernel, {}, settings);
}

/// `spatial.items[0]` is the number of spatial axes.
constexpr Outcome conv_rule(const Numbers& spatial, const Shape& input, const Shape& weight,
                            const Shape& bias, const Settings& settings) {
  if (!settings.only(conv_options)) return refuse(ShapeError::option);
  if (input.rank != spatial.items[0] + 2 || weight.rank != input.rank)
    return refuse(ShapeError::rank);
  if (names_of(weight).count > 0) return refuse(ShapeError::runtime_extent);
  Outcome result = slide(input, conv_window(weight, settings), false);
  if (result.error != ShapeError::none) return result;
  if (weight.dims[0].offset % settings.groups != 0) return refuse(ShapeError::groups);
  if (input.dims[1] != weight.dims[1] * fixed(settings.groups)) return refuse(ShapeError::channels);
  if (bias.rank != 1 || bias.dims[0] != weight.dims[0]) return refuse(ShapeError::bias);
  result.shape.dims[1] = weight.dims[0];
  return result;
}

constexpr Outcome unbiased_conv_rule(const Numbers& spatial, const Shape& input,
                                     const Shape& weight, const Settings& settings) {
  return conv_rule(spatial, input, weight, {1, {weight.dims[0]}}, settings);
}

constexpr Value conv(Value x, Value weight, const Settings& settings, const Shape& result) {
  return emit<Conv>(x.intern(result), conv_window(weight.shape(), settings).window, x, weight);
}

/// The window of the convolution that this one is the transpose of. `SamePadding` makes each extent
/// a stride times larger.
constexpr WindowOptions transposed_window(const Shape& weight, Settings settings) {
  const bool same = settings.has(option::same_padding);
  if (same &&
      settings.has(padding_options.without(option::same_padding) | option::output_padding)) {
    return {ShapeError::padding, {}, {}};
  }
  settings.given = settings.given.without(option::same_padding);
  WindowOptions options = conv_window(weight, settings);
  for (int a = 0; same && a < window_axes; ++a) {
    WindowAxis& axis = options.window.axes[a];
    const Index excess = axis.span(1) - axis.stride;
    axis.padding = excess > 0 ? excess / 2 : 0;
    options.padding_after[a] = excess - axis.padding;
  }
  return options;
}

constexpr Outcome conv_transpose_rule(const Numbers& spatial, const Shape& input,
                                      const Shape& weight, const Shape& bias,
                                      const Settings& settings) {
  if (!settings.only(conv_options | option::output_padding)) return refuse(ShapeError::option);
  if (input.rank != spatial.items[0] + 2 || weight.rank != input.rank)
    return refuse(ShapeError::rank);
  if (names_of(weight).count > 0) return refuse(ShapeError::runtime_extent);
  const WindowOptions options = transposed_window(weight, settings);
  if (options.error != ShapeError::none) return refuse(options.error);
  const int extras = settings.output_padding.count;
  if (extras > 1 && extras != input.rank - 2) return refuse(ShapeError::option_length);
  if (weight.dims[0].offset % settings.groups != 0) return refuse(ShapeError::groups);
  if (input.dims[1] != weight.dims[0]) return refuse(ShapeError::channels);
  Outcome result = accept(input);
  result.shape.dims[1] = weight.dims[1] * fixed(settings.groups);
  if (bias.rank != 1 || bias.dims[0] != result.shape.dims[1]) return refuse(ShapeError::bias);
  for (int a = 2; a < input.rank; ++a) {
    const int place = window_axes - input.rank + a;
    const WindowAxis& axis = options.window.axes[place];
    const Index extra = along(settings.output_padding, a - 2, 0);
    if (extra < 0 || (extra >= axis.stride && extra >= axis.dilation)) {
      return refuse(ShapeError::output_padding);
    }
    Dim& dim = result.shape.dims[a];
    dim = dim * fixed(axis.stride) +
          fixed(axis.span(0) + extra - axis.padding - options.padding_after[place]);
    if (dim.is_static() && dim.offset < 1) return refuse(ShapeError::window);
  }
  return result;
}

constexpr Outcome unbiased_conv_transpose_rule(const Numbers& spatial, const Shape& input,
                                               const Shape& weight, const Settings& settings) {
  const Shape bias{1, {weight.dims[1] * fixed(settings.groups)}};
  return conv_transpose_rule(spatial, input, weight, bias, settings);
}

constexpr Value conv_transpose(Value x, Value weight, const Settings& settings,
                               const Shape& result) {
  const Window window = transposed_window(weight.shape(), settings).window;
  return emit<ConvInputGradient>(x.intern(result), window, x, weight);
}

}  // namespace etch::detail::dsl
