// Convolution. The sum of x * w * y over a window's terms is linear in each of the three, and each
// primitive is its derivative in one of them. So each one's transposes are the other two.
#pragma once

#include <etch/dsl/primitives/aliases.hpp>
#include <etch/dsl/primitives/window.hpp>

namespace etch::detail::dsl {

/// `Weight` is an operand's number, or `the_result`.
template <int Image, int Positions, int Weight>
struct Convolving : Windowed<Derivative::linear, Image, Positions> {
  /// Samples that share a weight are more images. Otherwise they are more groups of channels.
  static constexpr Value batch(const Batch& b) {
    if (Weight == 1 && !b.has(1))
      return reshape_to(b.node(joined_shape(b), b.y.attribute(), join_axes(b[0], 0), b[1]),
                        b.shape());
    Window window = parameters_of<Convolving>(b.y);
    window.groups = b.size.is_static() ? window.groups * b.size.offset : runtime_groups;
    const auto grouped = [&](int k) {
      return k == Weight ? join_axes(b.full(k), 0) : join_axes(move_axis(b.full(k), 0, 1), 1);
    };
    const Value first = grouped(0);
    const Value second = grouped(1);
    const Index parameters = store_parameters(b.y.graph->pool, window);
    if (Weight == the_result)
      return reshape_to(b.node(joined_shape(b), parameters, first, second), b.shape());
    const ListId whole = b.shape();
    Shape apart = read_shape(b.y.graph->pool.words.data, whole);
    std::swap(apart.dims[0], apart.dims[1]);
    return move_axis(reshape(b.node(joined_shape(b, 1), parameters, first, second), apart), 1, 0);
  }
};

/// (input, weight) to output.
struct Conv : Convolving<0, the_result, 1> {
  static constexpr const char* name = "conv";
  static constexpr With16Bits with_16_bits = With16Bits::read;

  static Misfit misfit(const Shape& /*operand*/, const Shape& result, const Window& window,
                       const auto& size_of) {
    return {leaves_no_cell(result, window, size_of) ? name : nullptr};
  }
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? adjoint<ConvInputGradient>(y, k, d, y.operand(1))
                  : adjoint<ConvWeightGradient>(y, k, y.operand(0), d);
  }
};

/// (output, weight) to input.
struct ConvInputGradient : Convolving<the_result, 0, 1> {
  static constexpr const char* name = "conv_input_gradient";
  static constexpr With16Bits with_16_bits = With16Bits::read;

  static Misfit misfit(const Shape& /*operand*/, const Shape& result, const Window& window,
                       const auto& size_of) {
    return {leaves_no_cell(result, window, size_of) ? "conv_transpose" : nullptr};
  }
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? adjoint<Conv>(y, k, d, y.operand(1))
                  : adjoint<ConvWeightGradient>(y, k, d, y.operand(0));
  }
};

/// (input, output) to weight.
struct ConvWeightGradient : Convolving<0, 1, the_result> {
  static constexpr const char* name = "conv_weight_gradient";
  static constexpr With16Bits with_16_bits = With16Bits::read;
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

constexpr bool has_static_kernel(const Shape& weight) {
  for (int axis = 2; axis < weight.rank; ++axis) {
    if (!weight.dims[axis].is_static()) return false;
  }
  return true;
}

/// `spatial.items[0]` is the number of spatial axes.
constexpr Outcome conv_rule(Algebra& algebra, const Numbers& spatial, const Shape& input,
                            const Shape& weight, const Shape& bias, const Settings& settings) {
  if (!settings.only(conv_options)) return refuse(ShapeError::option);
  if (input.rank != spatial.items[0] + 2 || weight.rank != input.rank)
    return refuse(ShapeError::rank);
  if (!has_static_kernel(weight)) return refuse(ShapeError::runtime_extent);
  Outcome result = slide(algebra, input, conv_window(weight, settings), false);
  if (result.error != ShapeError::none) return result;
  if (!algebra.divide_exactly(weight.dims[0], settings.groups).is_valid())
    return refuse(ShapeError::groups);
  if (input.dims[1] != algebra.multiply(weight.dims[1], settings.groups))
    return refuse(ShapeError::channels);
  if (bias.rank != 1 || bias.dims[0] != weight.dims[0]) return refuse(ShapeError::bias);
  result.shape.dims[1] = weight.dims[0];
  return result;
}

constexpr Outcome unbiased_conv_rule(Algebra& algebra, const Numbers& spatial, const Shape& input,
                                     const Shape& weight, const Settings& settings) {
  return conv_rule(algebra, spatial, input, weight, {1, {weight.dims[0]}}, settings);
}

constexpr Value conv(Value x, Value weight, const Settings& settings, const Shape& result) {
  const WindowOptions options = conv_window(weight.shape(), settings);
  x = pad_first(product_operand(x), options);
  return product_result(emit<Conv>(x.intern(result), options.window, x, product_operand(weight)));
}

/// The window of the convolution that this one is the transpose of. `SamePadding` makes each extent
/// a stride times larger.
constexpr WindowOptions transposed_window(const Shape& weight, Settings settings) {
  const bool same = settings.has(option::same_padding);
  if (same &&
      settings.has(padding_options.without(option::same_padding) | option::output_padding)) {
    return no_window(ShapeError::padding);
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

constexpr Outcome conv_transpose_rule(Algebra& algebra, const Numbers& spatial, const Shape& input,
                                      const Shape& weight, const Shape& bias,
                                      const Settings& settings) {
  if (!settings.only(conv_options | option::output_padding)) return refuse(ShapeError::option);
  if (input.rank != spatial.items[0] + 2 || weight.rank != input.rank)
    return refuse(ShapeError::rank);
  if (!has_static_kernel(weight)) return refuse(ShapeError::runtime_extent);
  const WindowOptions options = transposed_window(weight, settings);
  if (options.error != ShapeError::none) return refuse(options.error);
  const int extras = settings.output_padding.count;
  if (extras > 1 && extras != input.rank - 2) return refuse(ShapeError::option_length);
  if (!algebra.divide_exactly(weight.dims[0], settings.groups).is_valid())
    return refuse(ShapeError::groups);
  if (input.dims[1] != weight.dims[0]) return refuse(ShapeError::channels);
  Outcome result = accept(input);
  result.shape.dims[1] = algebra.multiply(weight.dims[1], settings.groups);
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
    if (options.pads_first)
      dim = algebra.subtract(dim, algebra.add(options.before[place], options.after[place]));
    if (is_below(dim, 1)) return refuse(ShapeError::window);
  }
  return result;
}

constexpr Outcome unbiased_conv_transpose_rule(Algebra& algebra, const Numbers& spatial,
                                               const Shape& input, const Shape& weight,
                                               const Settings& settings) {
  const Shape bias{1, {algebra.multiply(weight.dims[1], settings.groups)}};
  return conv_transpose_rule(algebra, spatial, input, weight, bias, settings);
}

constexpr Value conv_transpose(Value x, Value weight, const Settings& settings,
                               const Shape& result) {
  const WindowOptions options = transposed_window(weight.shape(), settings);
  const ListId padded = x.intern(padded_shape(x.graph->extents, result, options));
  x = product_operand(x);
  const Value y = emit<ConvInputGradient>(padded, options.window, x, product_operand(weight));
  return crop_last(product_result(y), options, result);
}

}  // namespace etch::detail::dsl
