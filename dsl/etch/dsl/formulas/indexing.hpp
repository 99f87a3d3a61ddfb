// The ops that take indices along one axis, and are built on gathers and scatters.
#pragma once

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

/// A vector, shaped to broadcast along one axis of an array of this rank.
constexpr Value along_axis(Value line, int axis, int rank) {
  Shape shape = line.shape();
  for (int later = axis + 1; later < rank; ++later) shape.push(fixed(1));
  return reshape(line, shape);
}

/// The positions along an axis that a vector of indices names. They are in range.
constexpr Value take_along(Value x, int axis, Value indices) {
  Shape shape = x.shape();
  const Dim rows = shape.dims[axis];
  shape.dims[axis] = indices.shape().dims[0];
  if (axis > 0 || !is_floating(x.type())) {
    const ListId result = x.intern(shape);
    return emit<Gather>(result, axis, x, broadcast(along_axis(indices, axis, shape.rank), result));
  }
  const Dim width = x.graph->extents.count(shape, 1, shape.rank);
  const Value table = reshape(x, {2, {rows, width}});
  return reshape(emit<TakeRows>(x.intern({2, {shape.dims[0], width}}), {}, table, indices), shape);
}

constexpr Outcome index_select_rule(const Shape& input, const Shape& indices, const Numbers& axes) {
  if (!has_axis(input, axes.items[0])) return refuse(ShapeError::axis);
  if (indices.rank > 1) return refuse(ShapeError::rank);
  Outcome result = accept(input);
  result.shape.dims[axis_of(input.rank, axes.items[0])] =
      indices.rank == 0 ? fixed(1) : indices.dims[0];
  return result;
}

constexpr Value index_select(Value x, Value indices, const Numbers& axes) {
  const int axis = axis_of(x.rank(), axes.items[0]);
  if (indices.rank() == 0) indices = reshape(indices, {1, {fixed(1)}});
  return take_along(x, axis, checked(indices, x.shape().dims[axis], IndexRole::index_select));
}

/// As in PyTorch, the indices may be shorter than the source, and than the input off the axis. The
/// source may also be a scalar.
constexpr Outcome scatter_rule(const Shape& input, const Shape& indices, const Shape& source,
                               const Numbers& axes) {
  if (const Outcome picked = gather_rule(input, indices, axes); picked.error != ShapeError::none)
    return picked;
  if (source.rank != 0 && source.rank != indices.rank) return refuse(ShapeError::mismatch);
  for (int axis = 0; axis < source.rank; ++axis) {
    const Dim spare = source.dims[axis] - indices.dims[axis];
    if (!spare.is_static() || spare.offset < 0) return refuse(ShapeError::mismatch);
  }
  return accept(input);
}

/// The part of a source that the indices name.
constexpr Value scattered_part(Value source, Value indices) {
  if (source.rank() == 0) return broadcast(source, indices.shape_id());
  const Shape shape = indices.shape();
  for (int axis = 0; axis < shape.rank; ++axis)
    source = narrow(source, axis, fixed(0), shape.dims[axis]);
  return source;
}

/// `Op` of the values and the indices, with the indices' extents off the axis.
template <class Op>
constexpr Value scatter_to(const Shape& target, Value values, Value indices, int axis) {
  Shape shape = indices.shape();
  shape.dims[axis] = target.dims[axis];
  return emit<Op>(values.intern(shape), axis, values,
                  checked(indices, target.dims[axis], IndexRole::scatter));
}

constexpr Value widen_to(Value x, const Shape& shape) {
  for (int axis = 0; axis < shape.rank; ++axis) x = widen(x, axis, fixed(0), shape.dims[axis]);
  return x;
}

constexpr Value scatter_add(Value x, Value indices, Value source, const Numbers& axes) {
  const DType type = is_floating(x.type()) ? x.type() : DType::i64;
  const Value values = cast(scattered_part(source, indices), type);
  const Value sums =
      scatter_to<ScatterAdd>(x.shape(), values, indices, axis_of(x.rank(), axes.items[0]));
  return cast(cast(x, type) + widen_to(sums, x.shape()), x.type());
}

/// A cell takes the last pick that names it, so a value that is overwritten has no derivative.
constexpr Value scatter(Value x, Value indices, Value source, const Numbers& axes) {
  const int axis = axis_of(x.rank(), axes.items[0]);
  const Shape shape = x.shape();
  const auto last_of = [&](Value values) {
    return scatter_to<ScatterLast>(shape, broadcast(values, indices.shape_id()), indices, axis);
  };
  const Value marks =
      widen_to(last_of(constant(x.graph, DType::f32, constant_bits(DType::f32, 1))), shape);
  const Value named = greater(marks, number(marks, 0));
  if (source.rank() == 0) return select(named, source, x);
  const Value values = scattered_part(source, indices);
  if (!is_floating(x.type()))
    return select(named, cast(widen_to(last_of(cast(values, DType::i64)), shape), x.type()), x);
  const Value numbers =
      along_axis(iota(x.graph, DType::i64, {1, {indices.shape().dims[axis]}}), axis, x.rank());
  const Value winners = emit<Gather>(indices.shape_id(), axis, last_of(numbers),
                                     checked(indices, shape.dims[axis], IndexRole::scatter));
  const Value sums =
      scatter_to<ScatterAdd>(shape, only_where(equal(winners, numbers), values), indices, axis);
  return select(named, widen_to(with_derivatives_of(sums, last_of(stop_gradient(values))), shape),
                x);
}

}  // namespace etch::detail::dsl
