// Max pooling chooses a cell in each window. With those choices fixed, it is linear.
#pragma once

#include <etch/dsl/primitives/structure.hpp>
#include <etch/dsl/primitives/window.hpp>

namespace etch::detail::dsl {

/// An image to two results: each window's maximum, and the number of its tap as an int32.
struct MaxPool : Windowed<Derivative::both, 0, the_result> {
  static constexpr const char* name = "max_pool";

  static constexpr Value batch(const Batch& b) {
    const Value maxima = b.node(joined_shape(b), b.y.attribute(), join_axes(b[0], 0));
    add_result(maxima, 1, DType::i32, maxima.shape_id());
    return reshape_to(maxima, b.shape());
  }

  static Misfit misfit(const Shape& /*operand*/, const Shape& result, const Window& window,
                       const auto& size_of) {
    return {leaves_no_cell(result, window, size_of) ? name : nullptr};
  }
  static constexpr Value tangent(Value y, int /*k*/, Value d) {
    return emit(opcode<PoolPick>, y.shape_id(), y.attribute(), d, result_of(y, 1));
  }
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return adjoint<PoolPlace>(y, 0, d, result_of(y, 1));
  }
};

/// (image, choices) to one value per window.
struct PoolPick : Windowed<Derivative::linear, 0, the_result> {
  static constexpr const char* name = "pool_pick";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return adjoint<PoolPlace>(y, 0, d, y.operand(1));
  }
};

/// (one value per window, choices) to image.
struct PoolPlace : Windowed<Derivative::linear, the_result, 0> {
  static constexpr const char* name = "pool_place";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return adjoint<PoolPick>(y, 0, d, y.operand(1));
  }
};

constexpr Value window_maxima(Value x, const Window& window, const Shape& result) {
  const Value maxima = emit<MaxPool>(x.intern(result), window, x);
  add_result(maxima, 1, DType::i32, maxima.shape_id());
  return maxima;
}

}  // namespace etch::detail::dsl
