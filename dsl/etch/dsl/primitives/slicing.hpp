// Slice and its adjoint, and concatenation.
#pragma once

#include <etch/dsl/primitives/arithmetic.hpp>
#include <limits>

namespace etch::detail::dsl {

/// As the stop of a slice: to the end of the axis, in the direction of the step.
inline constexpr int slice_end = std::numeric_limits<int>::max();

/// Cells `start`, `start + step`, ... of one axis. Their number is in the node's shape.
struct Stripe {
  int axis;
  Dim start;
  Index step;
};

constexpr Stripe read_stripe(const Index* words, Index attribute) {
  const Index* items = words + attribute + 1;
  return {static_cast<int>(items[0]), {items[1], items[2], items[3]}, items[4]};
}

constexpr Index stripe_attribute(Graph* graph, const Stripe& stripe) {
  const Index items[] = {stripe.axis, stripe.start.offset, stripe.start.scale, stripe.start.names,
                         stripe.step};
  return graph->pool.intern(items, 5);
}

/// Where a bound lies by Python's rules. On a run-time axis nothing is clamped; the call checks.
constexpr Dim slice_bound(const Dim& size, Index bound, Index step) {
  if (!size.is_static()) {
    return bound == slice_end ? size : bound < 0 ? size + fixed(bound) : fixed(bound);
  }
  const Index lowest = step < 0 ? -1 : 0;
  const Index cell = bound < 0 ? bound + size.offset : bound;
  return fixed(cell < lowest ? lowest : cell > size.offset + lowest ? size.offset + lowest : cell);
}

/// `range` is the axis, start, stop and step.
constexpr Outcome slice_rule(const Shape& from, const Numbers& range) {
  if (!has_axis(from, range.items[0])) return refuse(Fault::axis);
  const Index step = range.items[3];
  if (step == 0) return refuse(Fault::option_value);
  Outcome result = accept(from);
  Dim& dim = result.shape.dims[axis_of(from.rank, range.items[0])];
  if (!dim.is_static() && step != 1) return refuse(Fault::runtime_extent);
  const bool to_front = step < 0 && range.items[2] == slice_end;
  const Dim stop = to_front ? fixed(-1) : slice_bound(dim, range.items[2], step);
  dim = stop - slice_bound(dim, range.items[1], step);
  if (dim.scale < 0) return refuse(Fault::runtime_extent);
  if (dim.is_static()) {
    const Index distance = step < 0 ? -dim.offset : dim.offset;
    dim = fixed(distance <= 0 ? 0 : ceil_div(distance, step < 0 ? -step : step));
  }
  return result;
}

constexpr Outcome concat_rule(const Numbers& axes, const Shape* parts, int count) {
  if (!has_axis(parts[0], axes.items[0])) return refuse(Fault::axis);
  const int joined = axis_of(parts[0].rank, axes.items[0]);
  Shape shape = parts[0];
  for (int k = 1; k < count; ++k) {
    if (parts[k].rank != shape.rank) return refuse(Fault::mismatch);
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (axis != joined && parts[k].dims[axis] != shape.dims[axis]) return refuse(Fault::mismatch);
    }
    shape.dims[joined] = shape.dims[joined] + parts[k].dims[joined];
  }
  return shape.dims[joined].is_valid() ? accept(shape) : refuse(Fault::runtime_extent);
}

constexpr Value slice(Value x, const Numbers& range) {
  const Shape from = x.shape();
  const int axis = axis_of(from.rank, range.items[0]);
  const Index step = range.items[3];
  const ListId shape = x.intern(slice_rule(from, range).shape);
  if (shape == x.shape_id() && step == 1) return x;
  const Stripe stripe{axis, slice_bound(from.dims[axis], range.items[1], step), step};
  return emit(opcode<Slice>, shape, stripe_attribute(x.graph, stripe), x);
}

constexpr Value flip(Value x, const Numbers& axes) {
  const Shape shape = x.shape();
  for (int k = 0; k < axes.count; ++k) {
    const int axis = axis_of(shape.rank, axes.items[k]);
    const Stripe backwards{axis, shape.dims[axis] - fixed(1), -1};
    x = emit(opcode<Slice>, x.shape_id(), stripe_attribute(x.graph, backwards), x);
  }
  return x;
}

/// Joins halves, so that each element is copied only a logarithmic number of times.
constexpr Value concat(const Numbers& axes, const Value* parts, int count) {
  if (count == 1) return parts[0];
  const Value front = concat(axes, parts, count / 2);
  const Value back = concat(axes, parts + count / 2, count - count / 2);
  const Shape halves[] = {front.shape(), back.shape()};
  return emit(opcode<Concat>, front.intern(concat_rule(axes, halves, 2).shape),
              axis_of(front.rank(), axes.items[0]), front, back);
}

/// The attribute is a `Stripe`.
struct Slice : Primitive<Kind::view, Derivative::linear> {
  static constexpr const char* name = "slice";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<Pad>, y.operand(0).shape_id(), y.attribute(), d);
  }
};

/// Zeros, with the operand on the `Stripe` in the attribute.
struct Pad : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "pad";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<Slice>, y.operand(0).shape_id(), y.attribute(), d);
  }
};

/// Two operands, joined along the axis in the attribute.
struct Concat : Primitive<Kind::kernel, Derivative::both> {
  static constexpr const char* name = "concat";
  static constexpr Linear linear = Linear::in_all;
  static constexpr Index place_of(Value y, int k) {
    const auto axis = static_cast<int>(y.attribute());
    return stripe_attribute(y.graph,
                            {axis, k == 0 ? fixed(0) : y.operand(0).shape().dims[axis], 1});
  }
  static constexpr Value tangent(Value y, int k, Value d) {
    return emit(opcode<Pad>, y.shape_id(), place_of(y, k), d);
  }
  static constexpr Value transpose(Value y, int k, Value d) {
    return emit(opcode<Slice>, y.operand(k).shape_id(), place_of(y, k), d);
  }
};

}  // namespace etch::detail::dsl
