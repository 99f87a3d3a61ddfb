// Max pooling: choose a cell in each window, then pick by that choice. Picking is linear.
#pragma once

#include <etch/dsl/primitives/window.hpp>

namespace etch::detail::dsl {

inline constexpr unsigned max_pool_options =
    option::kernel | option::stride | option::padding | option::dilation | option::ceil_mode;

constexpr WindowOptions pool_window(int rank, const Settings& settings) {
  return window_options(rank - 2, settings.kernel, settings.kernel, settings);
}

/// `spatial.items[0]` is the number of spatial axes.
constexpr Outcome max_pool_rule(const Numbers& spatial, const Shape& input,
                                const Settings& settings) {
  if (!settings.only(max_pool_options)) return refuse(Fault::option);
  if (input.rank != spatial.items[0] + 2) return refuse(Fault::rank);
  const WindowOptions options = pool_window(input.rank, settings);
  for (const WindowAxis& axis : options.window.axes) {
    if (axis.padding > axis.kernel / 2) return refuse(Fault::padding);
  }
  return slide(input, options, settings.has(option::ceil_mode));
}

/// Each window's winning tap, as a number of the operand's type.
struct PoolChoose : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "pool_choose";
};

/// (image, choices) to one value per window.
struct PoolPick : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "pool_pick";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<PoolPlace>, y.operand(0).shape_id(), y.attribute(), d, y.operand(1));
  }
};

/// (one value per window, choices) to image.
struct PoolPlace : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "pool_place";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<PoolPick>, y.operand(0).shape_id(), y.attribute(), d, y.operand(1));
  }
};

}  // namespace etch::detail::dsl
