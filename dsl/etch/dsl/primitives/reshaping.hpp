// Broadcast, reshape and permute.
#pragma once

#include <etch/dsl/primitives/arithmetic.hpp>
#include <etch/kernels/layout.hpp>

namespace etch::detail::dsl {

constexpr Value sum(Value x, AxisSet axes);        // reduction.hpp
constexpr Value matrix_product(Value a, Value b);  // matmul.hpp

/// The same elements in a `target` shape, where one -1 stands for the rest.
constexpr Outcome reshape_rule(Algebra& algebra, const Shape& from, const Shape& target) {
  // Equal run-time extents cancel first, which saves multiplying them out.
  Shape unmatched = from;
  Dim wanted = fixed(1);
  int open_axis = -1;
  for (int axis = 0; axis < target.rank; ++axis) {
    const Dim& dim = target.dims[axis];
    if (dim.is_static() && dim.offset < 0) {
      if (dim.offset < -1 || open_axis >= 0) return refuse(ShapeError::option_value);
      open_axis = axis;
      continue;
    }
    int twin = 0;
    while (twin < from.rank && (dim.is_static() || unmatched.dims[twin] != dim)) ++twin;
    if (twin < from.rank) {
      unmatched.dims[twin] = fixed(1);
    } else {
      wanted = algebra.multiply(wanted, dim);
    }
  }
  const Dim available = algebra.count(unmatched, 0, from.rank);
  Outcome result = accept(target);
  if (open_axis >= 0) result.shape.dims[open_axis] = algebra.divide_exactly(available, wanted);
  const bool fits = open_axis >= 0 ? result.shape.dims[open_axis].is_valid() : available == wanted;
  return fits ? result : refuse(ShapeError::mismatch);
}

/// Joins the axes from `range.items[0]` to `range.items[1]`.
constexpr Outcome flatten_rule(Algebra& algebra, const Shape& given, const Numbers& range) {
  const Shape from = given.rank == 0 ? Shape{1, {fixed(1)}} : given;
  if (!has_axis(from, range.items[0]) || !has_axis(from, range.items[1]))
    return refuse(ShapeError::axis);
  const int first = axis_of(from.rank, range.items[0]);
  const int last = axis_of(from.rank, range.items[1]);
  if (first > last) return refuse(ShapeError::axis);
  Shape shape{};
  for (int axis = 0; axis < from.rank; ++axis) {
    if (axis == first) shape.push(algebra.count(from, first, last + 1));
    if (axis < first || axis > last) shape.push(from.dims[axis]);
  }
  return accept(shape);
}

constexpr Outcome unsqueeze_rule(const Shape& from, const Numbers& axes) {
  if (from.rank == max_rank) return refuse(ShapeError::rank);
  if (axes.items[0] < -from.rank - 1 || axes.items[0] > from.rank) return refuse(ShapeError::axis);
  Shape shape{};
  for (int axis = 0, old = 0; axis <= from.rank; ++axis) {
    shape.push(axis == axis_of(from.rank + 1, axes.items[0]) ? fixed(1) : from.dims[old++]);
  }
  return accept(shape);
}

constexpr Outcome squeeze_rule(const Shape& from, const Numbers& axes) {
  if (!has_axis(from, axes.items[0])) return refuse(ShapeError::axis);
  const int dropped = axis_of(from.rank, axes.items[0]);
  Shape shape{};
  for (int axis = 0; axis < from.rank; ++axis) {
    if (axis != dropped) shape.push(from.dims[axis]);
  }
  return from.dims[dropped].is(1) ? accept(shape) : refuse(ShapeError::mismatch);
}

/// Splits one axis into the extents of `parts`, of which one may be -1.
constexpr Outcome unflatten_rule(Algebra& algebra, const Shape& from, const Numbers& axes,
                                 const Shape& parts) {
  if (!has_axis(from, axes.items[0])) return refuse(ShapeError::axis);
  if (from.rank - 1 + parts.rank > max_rank) return refuse(ShapeError::rank);
  const int split = axis_of(from.rank, axes.items[0]);
  const Outcome inner = reshape_rule(algebra, {1, {from.dims[split]}}, parts);
  if (inner.error != ShapeError::none) return refuse(ShapeError::mismatch);
  Shape shape{};
  for (int axis = 0; axis < from.rank; ++axis) {
    if (axis != split) shape.push(from.dims[axis]);
    for (int k = 0; axis == split && k < parts.rank; ++k) shape.push(inner.shape.dims[k]);
  }
  return accept(shape);
}

/// A run-time extent may stand for any other, since the call compares them.
constexpr Outcome same_extents_rule(const Shape& from, const Shape& target) {
  if (from.rank != target.rank) return refuse(ShapeError::rank);
  for (int axis = 0; axis < from.rank; ++axis) {
    const Dim& a = from.dims[axis];
    const Dim& b = target.dims[axis];
    if (a.is_static() && b.is_static() && a != b) return refuse(ShapeError::mismatch);
  }
  return accept(target);
}

constexpr Outcome permute_rule(const Shape& from, const Numbers& order) {
  if (order.count != from.rank) return refuse(ShapeError::rank);
  if (const ShapeError error = check_axes(from, order); error != ShapeError::none)
    return refuse(error);
  Shape shape{};
  for (int k = 0; k < order.count; ++k) shape.push(from.dims[axis_of(from.rank, order.items[k])]);
  return accept(shape);
}

constexpr Numbers swapped_axes(int rank, Index first, Index second) {
  Numbers order{};
  for (int axis = 0; axis < rank; ++axis) order.push(axis);
  order.items[axis_of(rank, first)] = axis_of(rank, second);
  order.items[axis_of(rank, second)] = axis_of(rank, first);
  return order;
}

constexpr Outcome transpose_rule(const Shape& from, const Numbers& pair) {
  if (!has_axis(from, pair.items[0]) || !has_axis(from, pair.items[1]))
    return refuse(ShapeError::axis);
  return permute_rule(from, swapped_axes(from.rank, pair.items[0], pair.items[1]));
}

constexpr Value reshape(Value x, const Shape& shape) { return reshape_to(x, x.intern(shape)); }

/// The adjoint of broadcasting from `target`.
constexpr Value sum_to(Value x, ListId target) {
  if (x.shape_id() == target) return x;
  const Shape from = x.shape();
  const Shape to = read_shape(x.graph->pool.words.data, target);
  const int added = from.rank - to.rank;
  AxisSet axes = 0;
  for (int axis = 0; axis < from.rank; ++axis) {
    if (axis < added || to.dims[axis - added].is(1)) axes |= 1U << axis;
  }
  return reshape_to(sum(x, axes), target);
}

/// For each axis of the result, the operand's axis that it is.
struct Permutation {
  std::uint8_t sources[max_rank];
};

constexpr Value permute(Value x, const Numbers& order);
constexpr Value transpose_matrices(Value x);

struct Permute : Primitive<Kind::view, Derivative::linear, Permutation> {
  static constexpr const char* name = "permute";

  static constexpr Value batch(const Batch& b) {
    Numbers order{1, {0}};
    for (int axis = 0; axis < b.y.rank(); ++axis)
      order.push(parameters_of<Permute>(b.y).sources[axis] + 1);
    return permute(b[0], order);
  }
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    const Permutation permutation = parameters_of<Permute>(y);
    Numbers inverse{y.rank(), {}};
    for (int axis = 0; axis < inverse.count; ++axis)
      inverse.items[permutation.sources[axis]] = axis;
    return permute(d, inverse);
  }
  static Layout layout(const Layout& operand, Layout result, const Permutation& permutation,
                       const auto& /*size_of*/) {
    result.offset = operand.offset;
    for (int axis = 0; axis < result.rank; ++axis)
      result.strides[axis] = operand.strides[permutation.sources[axis]];
    return result;
  }
  static void describe(auto& text, const Permutation& permutation) {
    Numbers order{};
    for (int axis = 0; axis < text.rank; ++axis) order.push(permutation.sources[axis]);
    text.setting("axes", order);
  }
};

constexpr Value permute(Value x, const Numbers& order) {
  const int rank = order.count;
  const bool composes = x.op() == opcode<Permute>;
  const Value source = composes ? x.operand(0) : x;
  const Shape from = source.shape();
  Shape shape{};
  Permutation permutation{};
  int unmoved = 0;
  for (int axis = 0; axis < rank; ++axis) {
    int old = axis_of(rank, order.items[axis]);
    if (composes) old = parameters_of<Permute>(x).sources[old];
    if (old == axis && unmoved == axis) ++unmoved;
    shape.push(from.dims[old]);
    permutation.sources[axis] = static_cast<std::uint8_t>(old);
  }
  if (unmoved == rank) return source;
  // A product can be made in either orientation. So a linear layer's gradient lies as its weight.
  if (unmoved == rank - 2 && source.op() == opcode<Matmul>) {
    const Value left = transpose_matrices(source.operand(1));
    return matrix_product(left, transpose_matrices(source.operand(0)));
  }
  return emit<Permute>(x.intern(shape), permutation, source);
}

/// Moves one axis to another place, and keeps the order of the rest.
constexpr Value move_axis(Value x, int from, int to) {
  Numbers order{};
  for (int axis = 0, old = 0; axis < x.rank(); ++axis) {
    if (old == from) ++old;
    order.push(axis == to ? from : old++);
  }
  return permute(x, order);
}

/// Joins an axis with the next one.
constexpr Value join_axes(Value x, int axis) {
  return reshape(x, flatten_rule(x.graph->extents, x.shape(), {2, {axis, axis + 1}}).shape);
}

constexpr Value transpose(Value x, const Numbers& pair) {
  return permute(x, swapped_axes(x.rank(), pair.items[0], pair.items[1]));
}

/// Swaps the last two axes. A product stays as it is, since it may have other uses.
constexpr Value transpose_matrices(Value x) {
  const int rank = x.rank();
  const Numbers order = swapped_axes(rank, -1, -2);
  if (x.op() == opcode<Permute>) return permute(x, order);
  Permutation permutation{};
  for (int axis = 0; axis < rank; ++axis)
    permutation.sources[axis] = static_cast<std::uint8_t>(order.items[axis]);
  return emit<Permute>(x.intern(permute_rule(x.shape(), order).shape), permutation, x);
}

struct Broadcast : Primitive<Kind::view, Derivative::linear> {
  static constexpr const char* name = "broadcast";
  static constexpr Value batch(const Batch& b) { return broadcast(b.aligned(0), b.shape()); }
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return sum_to(d, y.operand(0).shape_id());
  }
  static Layout layout(const Layout& operand, const Layout& result, const auto&... /*unused*/) {
    return operand.broadcast_to(result);
  }
};

struct Reshape : Primitive<Kind::view, Derivative::linear> {
  static constexpr const char* name = "reshape";
  static constexpr Value batch(const Batch& b) { return reshape_to(b[0], b.shape()); }
  static constexpr bool only_regroups = true;
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return reshape_to(d, y.operand(0).shape_id());
  }
  static std::optional<Layout> layout(const Layout& operand, const Layout& result,
                                      const auto&... /*unused*/) {
    return operand.reshaped_to(result);
  }
};

/// Its operand with other formulas for the same sizes.
struct SameExtents : Primitive<Kind::view, Derivative::linear> {
  static constexpr const char* name = "same_extents";
  static constexpr Value batch(const Batch& b) { return b.node(b.shape(), 0, b[0]); }

  static constexpr Value transpose(Value y, int k, Value d) {
    return adjoint<SameExtents>(y, k, d);
  }

  /// At nominal sizes the two differ. Then only a dense operand has strides that follow from them.
  static std::optional<Layout> layout(const Layout& operand, Layout result,
                                      const auto&... /*unused*/) {
    bool same = true;
    for (int axis = 0; axis < result.rank; ++axis)
      same = same && operand.sizes[axis] == result.sizes[axis];
    if (same) return operand;
    const AxisOrder order = operand.is_dense(row_major) ? row_major : operand.order();
    if (!operand.is_dense(order)) return std::nullopt;
    result = result.dense(order);
    result.offset = operand.offset;
    return result;
  }

  static Misfit misfit(const Shape& operand, const Shape& result, NoParameters /*none*/,
                       const auto& size_of) {
    for (int axis = 0; axis < result.rank; ++axis) {
      if (size_of(operand.dims[axis]) != size_of(result.dims[axis]))
        return {name, "the sizes differ"};
    }
    return {};
  }
};

constexpr Value same_extents(Value x, const Shape& shape) {
  const ListId list = x.intern(shape);
  return list == x.shape_id() ? x : emit<SameExtents>(list, {}, x);
}

}  // namespace etch::detail::dsl
