// Gathering elements and rows, the adjoints of both, and the check that keeps them in range.
#pragma once

#include <etch/dsl/primitives/reshaping.hpp>
#include <etch/dsl/primitives/slicing.hpp>

namespace etch::detail::dsl {

/// As in PyTorch, the indices may be shorter than the input along the other axes.
constexpr Outcome gather_rule(const Shape& input, const Shape& indices, const Numbers& axes) {
  if (!has_axis(input, axes.items[0])) return refuse(Fault::axis);
  if (input.rank != indices.rank) return refuse(Fault::mismatch);
  for (int axis = 0; axis < input.rank; ++axis) {
    const Dim spare = input.dims[axis] - indices.dims[axis];
    const bool fits = spare.is_static() && spare.offset >= 0;
    if (!fits && axis != axis_of(input.rank, axes.items[0])) return refuse(Fault::mismatch);
  }
  return accept(indices);
}

/// What an index stands for, to word the error.
enum class IndexRole : std::uint8_t { gather, class_label, embedding, one_hot };

/// `indices`, if all lie in [0, limit). The attribute is a shape of two: the limit and the role.
struct CheckIndex : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "check_index";
};

constexpr Value checked(Value indices, const Dim& limit, IndexRole role) {
  const ListId check = indices.intern({2, {limit, fixed(static_cast<Index>(role))}});
  return emit(opcode<CheckIndex>, indices.shape_id(), check, indices);
}

constexpr Value gather_along(Value x, Value indices, int axis, IndexRole role) {
  const Shape wanted = indices.shape();
  Shape shape = x.shape();
  for (int other = 0; other < shape.rank; ++other) {
    if (other == axis || shape.dims[other] == wanted.dims[other]) continue;
    shape.dims[other] = wanted.dims[other];
    x = emit(opcode<Slice>, x.intern(shape), stripe_attribute(x.graph, {other, fixed(0), 1}), x);
  }
  return emit(opcode<Gather>, indices.shape_id(), axis, x,
              checked(indices, shape.dims[axis], role));
}

constexpr Value gather(Value x, Value indices, const Numbers& axes) {
  return gather_along(x, indices, axis_of(x.rank(), axes.items[0]), IndexRole::gather);
}

/// The attribute of both is the axis.
struct Gather : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "gather";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<ScatterAdd>, y.operand(0).shape_id(), y.attribute(), d, y.operand(1));
  }
};

struct ScatterAdd : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "scatter_add";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<Gather>, y.operand(0).shape_id(), y.attribute(), d, y.operand(1));
  }
};

/// The indices' shape, and then a row of the table.
constexpr Outcome embedding_rule(const Shape& indices, const Shape& table) {
  if (table.rank != 2 || indices.rank == max_rank) return refuse(Fault::rank);
  Outcome result = accept(indices);
  result.shape.push(table.dims[1]);
  return result;
}

constexpr Value embedding(Value indices, Value table, const Shape& result) {
  const Value rows = checked(indices, table.shape().dims[0], IndexRole::embedding);
  return emit(opcode<TakeRows>, table.intern(result), 0, table, rows);
}

constexpr Outcome one_hot_rule(const Shape& labels, const Numbers& classes) {
  if (classes.items[0] < 1) return refuse(Fault::option_value);
  return embedding_rule(labels, {2, {fixed(classes.items[0]), fixed(classes.items[0])}});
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
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<AddRows>, y.operand(0).shape_id(), 0, d, y.operand(1));
  }
};

struct AddRows : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "add_rows";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<TakeRows>, y.operand(0).shape_id(), 0, d, y.operand(1));
  }
};

}  // namespace etch::detail::dsl
