// Gather and its adjoint, and the check that keeps both in range.
#pragma once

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
enum class IndexRole : std::uint8_t { gather, class_label };

/// `indices`, if all lie in [0, limit). The attribute is a shape of two: the limit and the role.
struct CheckIndex : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "check_index";
};

constexpr Value gather_along(Value x, Value indices, int axis, IndexRole role) {
  const Shape wanted = indices.shape();
  Shape shape = x.shape();
  for (int other = 0; other < shape.rank; ++other) {
    if (other == axis || shape.dims[other] == wanted.dims[other]) continue;
    shape.dims[other] = wanted.dims[other];
    x = emit(opcode<Slice>, x.intern(shape), stripe_attribute(x.graph, {other, fixed(0), 1}), x);
  }
  const ListId check = x.intern({2, {shape.dims[axis], fixed(static_cast<Index>(role))}});
  const Value checked = emit(opcode<CheckIndex>, indices.shape_id(), check, indices);
  return emit(opcode<Gather>, indices.shape_id(), axis, x, checked);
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

}  // namespace etch::detail::dsl
