// Gathering elements and rows, the adjoints of both, and the check that keeps them in range.
#pragma once

#include <etch/dsl/primitives/quantized.hpp>
#include <etch/dsl/primitives/reshaping.hpp>
#include <etch/dsl/primitives/slicing.hpp>

namespace etch::detail::dsl {

/// As in PyTorch, the indices may be shorter than the input along the other axes.
constexpr Outcome gather_rule(const Shape& input, const Shape& indices, const Numbers& axes) {
  if (!has_axis(input, axes.items[0])) return refuse(ShapeError::axis);
  if (input.rank != indices.rank) return refuse(ShapeError::mismatch);
  for (int axis = 0; axis < input.rank; ++axis) {
    const Dim spare = input.dims[axis] - indices.dims[axis];
    const bool fits = spare.is_static() && spare.offset >= 0;
    if (!fits && axis != axis_of(input.rank, axes.items[0])) return refuse(ShapeError::mismatch);
  }
  return accept(indices);
}

/// What an index stands for, to word the error.
// NOLINTNEXTLINE(performance-enum-size): it fills a word of the parameters.
enum class IndexRole : Index {
  gather,
  class_label,
  embedding,
  one_hot,
  index_select,
  scatter,
  nll_label,
  divisor,
  distribution,
  slice_start,
  cache_position,
};

struct IndexLimit {
  Dim limit;
  IndexRole role;
};

/// The indices, if all lie in [0, limit).
struct CheckIndex : Primitive<Kind::kernel, Derivative::none, IndexLimit> {
  static constexpr const char* name = "check_index";

  /// A device goes on after a failed check, with 0 for the index. So 0 must suit a slice.
  static Misfit misfit(const Shape& /*operand*/, const Shape& /*result*/, const IndexLimit& check,
                       const auto& size_of) {
    if (check.role < IndexRole::slice_start || size_of(check.limit) > 0) return {};
    if (check.role == IndexRole::cache_position)
      return {"attend", "the cache is full, since the tokens alone are more than its capacity"};
    return {"narrow or update_slice", "the slice is longer than the axis"};
  }
  static constexpr Value batch(const Batch& b) { return batch_like_first(b); }
};

constexpr Value checked(Value indices, const Dim& limit, IndexRole role) {
  return emit<CheckIndex>(indices.shape_id(), {limit, role}, indices);
}

/// Zeros as int64, if `fails` is false everywhere. The call is checked only if it uses them.
constexpr Value zeros_unless(Value fails, IndexRole role) {
  return checked(cast(fails, DType::i64), fixed(1), role);
}

struct Gather : AlongAxis<Derivative::linear> {
  static constexpr const char* name = "gather";
  static constexpr With16Bits with_16_bits = With16Bits::moved;
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return adjoint<ScatterAdd>(y, 0, d, y.operand(1));
  }
};

struct ScatterAdd : AlongAxis<Derivative::linear> {
  static constexpr const char* name = "scatter_add";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return adjoint<Gather>(y, 0, d, y.operand(1));
  }
};

/// As `ScatterAdd`, but each cell takes the last value that names it.
struct ScatterLast : AlongAxis<Derivative::none> {
  static constexpr const char* name = "scatter_last";
};

constexpr Value gather_along(Value x, Value indices, int axis, IndexRole role) {
  const Shape wanted = indices.shape();
  Shape shape = x.shape();
  for (int other = 0; other < shape.rank; ++other) {
    if (other == axis || shape.dims[other] == wanted.dims[other]) continue;
    shape.dims[other] = wanted.dims[other];
    x = emit<Slice>(x.intern(shape), {other, fixed(0), 1}, x);
  }
  return emit<Gather>(indices.shape_id(), axis, x, checked(indices, shape.dims[axis], role));
}

constexpr Value gather(Value x, Value indices, const Numbers& axes) {
  return gather_along(x, indices, axis_of(x.rank(), axes.items[0]), IndexRole::gather);
}

/// The indices' shape, and then a row of the table.
constexpr Outcome embedding_rule(const Shape& indices, const Shape& table) {
  if (table.rank != 2 || indices.rank == max_rank) return refuse(ShapeError::rank);
  Outcome result = accept(indices);
  result.shape.push(table.dims[1]);
  return result;
}

constexpr Value embedding(Value indices, Value table, const Shape& result) {
  const Value rows = checked(indices, table.shape().dims[0], IndexRole::embedding);
  if (table.op() == opcode<Dequantize>)
    return emit<Dequantize>(DType::f32, table.intern(result), {}, table.operand(0), rows);
  return emit(opcode<TakeRows>, table.intern(result), 0, table, rows);
}

constexpr Outcome one_hot_rule(const Shape& labels, const Shape& classes) {
  if (is_below(classes.dims[0], 1)) return refuse(ShapeError::option_value);
  return embedding_rule(labels, {2, {classes.dims[0], classes.dims[0]}});
}

constexpr Value one_hot(Value labels, Shape result) {
  const Dim classes = result.dims[result.rank - 1];
  result.dims[result.rank - 1] = fixed(1);
  const Value column = reshape(checked(labels, classes, IndexRole::one_hot), result);
  return cast(equal(column, iota(labels.graph, DType::i64, {1, {classes}})), DType::i64);
}

/// (table, indices) to the rows that they name.
struct TakeRows : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "take_rows";
  static constexpr With16Bits with_16_bits = With16Bits::moved;

  static constexpr Value batch(const Batch& b) {
    return b.has(0) ? Value{} : b.node(b.shape(), 0, b[0], b[1]);
  }
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return adjoint<AddRows>(y, 0, d, y.operand(1));
  }
};

struct AddRows : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "add_rows";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return adjoint<TakeRows>(y, 0, d, y.operand(1));
  }
};

}  // namespace etch::detail::dsl
