// Slices whose start is a value, and so is known only as the kernels run.
#pragma once

#include <etch/dsl/primitives/indexing.hpp>

namespace etch::detail::dsl {

constexpr Value zeros_like(Value x) { return broadcast(number(x, 0), x.shape_id()); }

constexpr Value replace_cells(Value x, Value values, Value start, Index axis) {
  const Node node{opcode<UpdateSlice>, x.type(), x.shape_id(), axis, {x.id, values.id, start.id}};
  return {x.graph, x.graph->add(node)};
}

/// (x, start) to some cells of an axis.
struct TakeSlice : AlongAxis<Derivative::linear> {
  static constexpr const char* name = "narrow";
  static constexpr With16Bits with_16_bits = With16Bits::moved;

  static constexpr Value batch(const Batch& b) {
    return b.has(1) ? Value{} : b.node(b.shape(), b.y.attribute() + 1, b[0], b[1]);
  }
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return replace_cells(zeros_like(y.operand(0)), d, y.operand(1), y.attribute());
  }
};

/// (x, values, start) to `x` with the values in some cells of an axis.
struct UpdateSlice : AlongAxis<Derivative::both> {
  static constexpr const char* name = "update_slice";
  static constexpr Linear linear = Linear::in_all;
  static constexpr With16Bits with_16_bits = With16Bits::moved;

  static constexpr Value batch(const Batch& b) {
    if (b.has(2)) return {};
    const Value x = b.full(0);
    return replace_cells(x, b.full(1), b[2], b.y.attribute() + 1);
  }
  static constexpr Value tangent(Value y, int k, Value d) {
    const Value other = zeros_like(y.operand(1 - k));
    return replace_cells(k == 0 ? d : other, k == 0 ? other : d, y.operand(2), y.attribute());
  }
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? tangent(y, 0, d) : adjoint<TakeSlice>(y, 1, d, y.operand(2));
  }
};

/// `start`, if a part that begins there lies within the whole.
constexpr Value checked_start(Value start, const Dim& whole, const Dim& part, IndexRole role) {
  return checked(start, start.graph->extents.subtract(whole + fixed(1), part), role);
}

/// `count` holds the slice's extent.
constexpr Outcome narrow_rule(const Shape& from, const Shape& start, const Numbers& axes,
                              const Shape& count) {
  if (!has_axis(from, axes.items[0])) return refuse(ShapeError::axis);
  if (start.rank != 0) return refuse(ShapeError::rank);
  Outcome result = accept(from);
  Dim& dim = result.shape.dims[axis_of(from.rank, axes.items[0])];
  if (is_below(count.dims[0], 0) || is_below(dim - count.dims[0], 0))
    return refuse(ShapeError::window);
  dim = count.dims[0];
  return result;
}

constexpr Outcome update_slice_rule(const Shape& whole, const Shape& part, const Shape& start,
                                    const Numbers& axes) {
  if (!has_axis(whole, axes.items[0])) return refuse(ShapeError::axis);
  if (part.rank != whole.rank) return refuse(ShapeError::mismatch);
  const Outcome slice =
      narrow_rule(whole, start, axes, {1, {part.dims[axis_of(part.rank, axes.items[0])]}});
  if (slice.error != ShapeError::none) return slice;
  return slice.shape == part ? accept(whole) : refuse(ShapeError::mismatch);
}

constexpr Value narrow_at(Value x, Value start, const Numbers& axes, const Shape& result) {
  const int axis = axis_of(result.rank, axes.items[0]);
  return emit<TakeSlice>(
      x.intern(result), axis, x,
      checked_start(start, x.shape().dims[axis], result.dims[axis], IndexRole::slice_start));
}

template <IndexRole Role>
constexpr Value update_slice(Value x, Value values, Value start, const Numbers& axes) {
  const int axis = axis_of(x.rank(), axes.items[0]);
  return replace_cells(
      x, values, checked_start(start, x.shape().dims[axis], values.shape().dims[axis], Role), axis);
}

}  // namespace etch::detail::dsl
