// What can be done with a quantised matrix. It has no derivative.
#pragma once

#include <etch/dsl/primitives/matmul.hpp>
#include <etch/dsl/primitives/structure.hpp>

namespace etch::detail::dsl {

/// (matrix) to its elements as floats; or (matrix, indices) to the rows that those name.
struct Dequantize : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "dequantize";
  static constexpr bool varies = true;  // so that `freeze` keeps no copy in floats
  static constexpr Value batch(const Batch& b) { return b.node(b.shape(), 0, b[0], b[1]); }
};

constexpr Value dequantize(Value matrix) {
  return emit<Dequantize>(DType::f32, matrix.shape_id(), {}, matrix);
}

/// (x, matrix) to `x` times the matrix's transpose. It first rounds `x` to 8 bits, which the
/// derivatives ignore.
struct QuantizedLinear : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "quantized_linear";
  static constexpr Linear linear = Linear::in_first;
  static constexpr Value batch(const Batch& b) { return b.node(b.shape(), 0, b[0], b[1]); }
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return matmul(d, dequantize(after(y.operand(1), d)));  // late, so that few are alive at once
  }
};

constexpr Value quantized_linear(Value x, Value matrix) {
  Shape shape = x.shape();
  shape.dims[shape.rank - 1] = matrix.shape().dims[0];
  return product_result(emit<QuantizedLinear>(x.intern(shape), {}, x, matrix));
}

}  // namespace etch::detail::dsl
