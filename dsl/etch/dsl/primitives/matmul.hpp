// The batched matrix product.
#pragma once

#include <etch/dsl/primitives/aliases.hpp>
#include <etch/dsl/primitives/reshaping.hpp>

namespace etch::detail::dsl {

constexpr Shape batch_of(Shape shape) {
  shape.rank = shape.rank < 2 ? 0 : shape.rank - 2;
  return shape;
}

/// PyTorch's rule: batch axes broadcast, and a vector is a row on the left or a column on the
/// right.
constexpr Outcome matmul_rule(const Shape& a, const Shape& b) {
  if (a.rank == 0 || b.rank == 0) return refuse(ShapeError::rank);
  if (a.dims[a.rank - 1] != b.dims[b.rank == 1 ? 0 : b.rank - 2])
    return refuse(ShapeError::mismatch);
  Outcome result = broadcast_rule(batch_of(a), batch_of(b));
  if (a.rank > 1) result.shape.push(a.dims[a.rank - 2]);
  if (b.rank > 1) result.shape.push(b.dims[b.rank - 1]);
  return result;
}

/// Both operands have at least two axes.
constexpr Value matrix_product(Value a, Value b) {
  return emit(opcode<Matmul>, a.intern(matmul_rule(a.shape(), b.shape()).shape), 0, a, b);
}

constexpr Value matmul(Value a, Value b) {
  const Shape left = a.shape();
  const Shape right = b.shape();
  a = product_operand(a);
  b = product_operand(b);
  if (right.rank == 1) b = reshape(b, {2, {right.dims[0], fixed(1)}});
  // Against one matrix, a batch is just more rows. The matrix's gradient is then one product too.
  const Dim rows = left.count(0, left.rank - 1);
  if (left.rank == 1 || (right.rank <= 2 && rows.is_valid())) {
    a = reshape(a, {2, {rows, left.dims[left.rank - 1]}});
  }
  return reshape(product_result(matrix_product(a, b)), matmul_rule(left, right).shape);
}

struct Matmul : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "matmul";
  static constexpr With16Bits with_16_bits = With16Bits::read;

  /// An outer product is pointwise. It then fuses with what reads it, as a sample's gradient does
  /// with its norm.
  static constexpr Value batch(const Batch& b) {
    const Value left = b.aligned(0);
    const Value right = b.aligned(1);
    return left.shape().dims[left.rank() - 1].is(1) ? left * right : matmul(left, right);
  }
  static constexpr Value transpose(Value y, int k, Value d) {
    const Value other = transpose_matrices(y.operand(1 - k));
    return sum_to(k == 0 ? matrix_product(d, other) : matrix_product(other, d),
                  y.operand(k).shape_id());
  }
};

}  // namespace etch::detail::dsl
