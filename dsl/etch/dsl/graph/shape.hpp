// Shapes as values, and what a shape rule returns.
#pragma once

#include <etch/dsl/graph/dim.hpp>

namespace etch::detail::dsl {

struct Shape {
  int rank;
  Dim dims[max_rank];

  constexpr void push(const Dim& dim) { dims[rank++] = dim; }

  /// The number of elements in axes [first, last).
  [[nodiscard]] constexpr Dim count(int first, int last) const {
    Dim product = fixed(1);
    for (int axis = first; axis < last; ++axis) product = product * dims[axis];
    return product;
  }

  [[nodiscard]] constexpr bool is_static() const {
    for (int axis = 0; axis < rank; ++axis) {
      if (!dims[axis].is_static()) return false;
    }
    return true;
  }

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    bool same = a.rank == b.rank;
    for (int axis = 0; same && axis < a.rank; ++axis) same = a.dims[axis] == b.dims[axis];
    return same;
  }
};

/// A loop over at most this many elements takes too little time to be worth compiling.
inline constexpr Index few_elements = 64;

constexpr bool has_few_elements(const Shape& shape) {
  Index count = 1;
  for (int axis = 0; axis < shape.rank; ++axis) {
    count *= shape.dims[axis].offset;
    if (!shape.dims[axis].is_static() || count > few_elements) return false;
  }
  return true;
}

/// A shape without its axes of size 1.
constexpr Shape squeezed(const Shape& shape) {
  Shape rest{};
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (!shape.dims[axis].is(1)) rest.push(shape.dims[axis]);
  }
  return rest;
}

/// A few integers from an op's template arguments: axes, or one option's numbers.
struct Numbers {
  int count;  // may pass `max_rank`; the rest are not kept
  Index items[max_rank];

  constexpr void push(Index item) {
    if (count < max_rank) items[count] = item;
    ++count;
  }
};

/// Why a shape rule refused. The op turns each of its own into a compiler message.
enum class ShapeError : std::uint8_t {
  none,
  rank,
  axis,
  repeated_axis,
  mismatch,
  broadcast,
  runtime_extent,
  empty,
  too_large,
  option,
  option_length,
  option_value,
  channels,
  groups,
  bias,
  window,
  padding,
  output_padding,
  mask,
};

struct Outcome {
  ShapeError error;
  Shape shape;
};

constexpr Outcome refuse(ShapeError error) { return {error, {}}; }
constexpr Outcome accept(const Shape& shape) { return {ShapeError::none, shape}; }

constexpr bool has_axis(const Shape& shape, Index axis) {
  return axis >= -shape.rank && axis < shape.rank;
}

/// Counts a negative axis from the end.
constexpr int axis_of(int rank, Index axis) {
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// A set of axes, one bit each.
using AxisSet = unsigned;

constexpr bool contains(AxisSet axes, int axis) { return (axes >> axis & 1U) != 0; }

constexpr ShapeError check_axes(const Shape& shape, const Numbers& axes) {
  if (axes.count > max_rank) return ShapeError::repeated_axis;
  AxisSet seen = 0;
  for (int k = 0; k < axes.count; ++k) {
    if (!has_axis(shape, axes.items[k])) return ShapeError::axis;
    const int axis = axis_of(shape.rank, axes.items[k]);
    if (contains(seen, axis)) return ShapeError::repeated_axis;
    seen |= 1U << axis;
  }
  return ShapeError::none;
}

/// The listed axes, or all of them if there are none.
constexpr AxisSet axis_set(int rank, const Numbers& axes) {
  AxisSet set = axes.count == 0 ? (1U << rank) - 1 : 0;
  for (int k = 0; k < axes.count; ++k) set |= 1U << axis_of(rank, axes.items[k]);
  return set;
}

/// The rule of ops that keep the shape and name some of its axes.
constexpr Outcome along_axes_rule(const Shape& shape, const Numbers& axes) {
  return {check_axes(shape, axes), shape};
}

/// NumPy's rule. Only a static 1 stretches.
constexpr Outcome broadcast_rule(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank < b.rank ? a : b;
  Outcome result = accept(a.rank < b.rank ? b : a);
  for (int axis = 0; axis < shorter.rank; ++axis) {
    Dim& dim = result.shape.dims[axis + result.shape.rank - shorter.rank];
    if (dim.is(1)) dim = shorter.dims[axis];
    if (!shorter.dims[axis].is(1) && dim != shorter.dims[axis])
      return refuse(ShapeError::broadcast);
  }
  return result;
}

}  // namespace etch::detail::dsl
