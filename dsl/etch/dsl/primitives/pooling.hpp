// Max pooling: choose a cell in each window, then pick by that choice. Picking is linear.
#pragma once

#include <etch/dsl/primitives/window.hpp>

namespace etch::detail::dsl {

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
