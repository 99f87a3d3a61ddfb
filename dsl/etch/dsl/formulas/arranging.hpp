// The ops that cut, stretch, repeat, rotate or mask an array.
#pragma once

#include <etch/dsl/formulas/indexing.hpp>

namespace etch::detail::dsl {

/// -1 keeps an extent, and only a static 1 stretches.
constexpr Outcome expand_rule(const Shape& from, Shape target) {
  const int added = target.rank - from.rank;
  if (added < 0) return refuse(ShapeError::rank);
  for (int axis = 0; axis < target.rank; ++axis) {
    Dim& dim = target.dims[axis];
    if (dim.is(-1) && axis >= added) dim = from.dims[axis - added];
    if (is_below(dim, 0)) return refuse(ShapeError::option_value);
    if (axis >= added && !from.dims[axis - added].is(1) && from.dims[axis - added] != dim)
      return refuse(ShapeError::broadcast);
  }
  return accept(target);
}

constexpr Value expand(Value x, const Shape& result) { return broadcast(x, x.intern(result)); }

/// `from` behind as many axes of 1 as give it this rank.
constexpr Shape with_rank(const Shape& from, int rank) {
  Shape shape{};
  for (int axis = from.rank - rank; axis < from.rank; ++axis)
    shape.push(axis < 0 ? fixed(1) : from.dims[axis]);
  return shape;
}

constexpr Outcome repeat_rule(Algebra& algebra, const Shape& from, const Shape& counts) {
  if (counts.rank < from.rank || counts.rank == max_rank) return refuse(ShapeError::rank);
  Outcome result = accept(with_rank(from, counts.rank));
  for (int axis = 0; axis < counts.rank; ++axis) {
    if (is_below(counts.dims[axis], 0)) return refuse(ShapeError::option_value);
    result.shape.dims[axis] = algebra.multiply(counts.dims[axis], result.shape.dims[axis]);
  }
  return result;
}

/// One copy serves as many axes as the largest rank has room for.
constexpr Value repeat(Value x, const Shape& counts) {
  x = reshape(x, with_rank(x.shape(), counts.rank));
  for (int end = counts.rank; end > 0;) {
    Shape single = x.shape();
    Shape copies = single;
    Shape joined = single;
    for (; end > 0 && single.rank < max_rank; --end) {
      const int axis = end - 1;
      if (counts.dims[axis].is(1)) continue;
      single = unsqueeze_rule(single, {1, {axis}}).shape;
      copies = unsqueeze_rule(copies, {1, {axis}}).shape;
      copies.dims[axis] = counts.dims[axis];
      joined.dims[axis] = x.graph->extents.multiply(counts.dims[axis], joined.dims[axis]);
    }
    x = reshape(expand(reshape(x, single), copies), joined);
  }
  return x;
}

/// `move` is the axis and the shift.
constexpr Outcome roll_rule(const Shape& from, const Numbers& move) {
  return has_axis(from, move.items[0]) ? accept(from) : refuse(ShapeError::axis);
}

constexpr Value roll(Value x, const Numbers& move) {
  const int axis = axis_of(x.rank(), move.items[0]);
  const Dim extent = x.shape().dims[axis];
  if (!extent.is_static()) {
    const Value cells =
        iota(x.graph, DType::i64, {1, {extent}}) - static_cast<double>(move.items[1]);
    return take_along(x, axis, binary<Remainder>(cells, extent_value(x.graph, DType::i64, extent)));
  }
  if (extent.is(0) || move.items[1] % extent.offset == 0) return x;
  const Dim moved = fixed(move.items[1] - floor_div(move.items[1], extent.offset) * extent.offset);
  const Value back = narrow(x, axis, extent - moved, moved);
  return concat(axis, back, narrow(x, axis, fixed(0), extent - moved));
}

constexpr Outcome matrices_rule(const Shape& from) {
  return from.rank < 2 ? refuse(ShapeError::rank) : accept(from);
}

template <bool Lower>
constexpr Value triangle(Value x, const Numbers& diagonal) {
  const Shape shape = x.shape();
  const Value rows = iota(x.graph, DType::i64, {2, {shape.dims[shape.rank - 2], fixed(1)}});
  const Value edge = rows + static_cast<double>(diagonal.items[0]);
  const Value columns = iota(x.graph, DType::i64, {1, {shape.dims[shape.rank - 1]}});
  return only_where(Lower ? less_equal(columns, edge) : greater_equal(columns, edge), x);
}

constexpr Outcome pixel_shuffle_rule(const Shape& from, const Numbers& factor) {
  const Dim side = fixed(factor.items[0]);
  if (from.rank < 3 || from.rank + 2 > max_rank) return refuse(ShapeError::rank);
  if (is_below(side, 1)) return refuse(ShapeError::option_value);
  Outcome result = accept(from);
  Dim* dims = result.shape.dims + from.rank - 3;
  dims[0] = dims[0] / (side * side);
  dims[1] = dims[1] * side;
  dims[2] = dims[2] * side;
  return dims[0].is_valid() ? result : refuse(ShapeError::channels);
}

/// [channels, i, j, rows, columns] to [channels, rows, i, columns, j].
constexpr Value pixel_shuffle(Value x, const Numbers& factor, const Shape& result) {
  const int channels = result.rank - 3;
  const Dim side = fixed(factor.items[0]);
  const Shape parts{3, {result.dims[channels], side, side}};
  x = reshape(x, unflatten_rule(x.graph->extents, x.shape(), {1, {channels}}, parts).shape);
  x = move_axis(move_axis(x, channels + 2, channels + 4), channels + 1, channels + 2);
  return reshape(x, result);
}

/// How an axis is cut: into `count` chunks, or into parts of the listed sizes.
struct Cut {
  int axis;
  int count;
  bool is_listed;
  const Dim* sizes;

  /// All chunks but the last have the extent over their count, rounded up.
  constexpr Dim size(Algebra& algebra, const Dim& extent, int k) const {
    if (is_listed) return sizes[k];
    const Dim most = algebra.divide(extent + fixed(count - 1), count);
    return k + 1 < count ? most : algebra.subtract(extent, most * fixed(k));
  }

  constexpr Dim start(Algebra& algebra, const Dim& extent, int k) const {
    Dim total = fixed(0);
    for (int earlier = 0; earlier < k; ++earlier)
      total = algebra.add(total, size(algebra, extent, earlier));
    return total;
  }
};

constexpr Outcome cut_rule(Algebra& algebra, const Shape& shape, const Cut& cut) {
  if (!has_axis(shape, cut.axis)) return refuse(ShapeError::axis);
  if (cut.count < 1) return refuse(ShapeError::option_value);
  const Dim& extent = shape.dims[axis_of(shape.rank, cut.axis)];
  for (int k = 0; k < cut.count; ++k) {
    if (is_below(cut.size(algebra, extent, k), 0)) return refuse(ShapeError::option_value);
  }
  return cut.start(algebra, extent, cut.count) == extent ? accept(shape)
                                                         : refuse(ShapeError::mismatch);
}

constexpr Outcome part_rule(Algebra& algebra, Shape shape, const Cut& cut, const Numbers& part) {
  Dim& extent = shape.dims[axis_of(shape.rank, cut.axis)];
  extent = cut.size(algebra, extent, static_cast<int>(part.items[0]));
  return accept(shape);
}

constexpr Value part_of(Value x, const Cut& cut, const Numbers& part) {
  const int axis = axis_of(x.rank(), cut.axis);
  const Dim extent = x.shape().dims[axis];
  const auto k = static_cast<int>(part.items[0]);
  const Dim start = cut.start(x.graph->extents, extent, k);
  return narrow(x, axis, start, cut.size(x.graph->extents, extent, k));
}

}  // namespace etch::detail::dsl
