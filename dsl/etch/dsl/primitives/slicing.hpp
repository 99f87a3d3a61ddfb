// Slice and its adjoint, and concatenation.
#pragma once

#include <etch/dsl/primitives/arithmetic.hpp>
#include <etch/kernels/layout.hpp>
#include <limits>

namespace etch::detail::dsl {

/// As the stop of a slice: to the end of the axis, in the direction of the step.
inline constexpr int slice_end = std::numeric_limits<int>::max();

/// Cells `start`, `start + step`, ... of one axis. Their number is in the node's shape.
struct Stripe {
  Index axis;
  Dim start;
  Index step;

  /// Whether as many cells as `part` has lie within `whole`.
  [[nodiscard]] bool fits(const Shape& whole, const Shape& part, const auto& size_of) const {
    const Index count = size_of(part.dims[axis]);
    const auto holds = [&](Index cell) { return cell >= 0 && cell < size_of(whole.dims[axis]); };
    return count == 0 ||
           (count > 0 && holds(size_of(start)) && holds(size_of(start) + (count - 1) * step));
  }
};

template <Kind K>
struct Striped : Primitive<K, Derivative::linear, Stripe> {
  static constexpr Value batch(const Batch& b) { return batch_along_axis<Stripe>(b); }

  static void describe(auto& text, const Stripe& stripe) {
    text.setting("axis", stripe.axis);
    text.setting("start", stripe.start);
    if (stripe.step != 1) text.setting("step", stripe.step);
  }
};

struct Slice : Striped<Kind::view> {
  static constexpr const char* name = "slice";
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<Pad>(y, k, d); }
  static Layout layout(const Layout& operand, const Layout& result, const Stripe& stripe,
                       const auto& size_of) {
    return operand.striped(stripe.axis, size_of(stripe.start), stripe.step, result);
  }
  static Misfit misfit(const Shape& operand, const Shape& result, const Stripe& stripe,
                       const auto& size_of) {
    return {stripe.fits(operand, result, size_of) ? nullptr : name};
  }
};

/// Zeros, with the operand on the stripe.
struct Pad : Striped<Kind::kernel> {
  static constexpr const char* name = "pad";
  static constexpr With16Bits with_16_bits = With16Bits::moved;
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<Slice>(y, k, d); }
  static Misfit misfit(const Shape& operand, const Shape& result, const Stripe& stripe,
                       const auto& size_of) {
    return {stripe.fits(result, operand, size_of) ? nullptr : "pad, or a slice's gradient",
            "the part does not lie within the whole"};
  }

  /// Neighbouring stripes are joined. So slices that split a tensor give it a gradient without
  /// zeros.
  static constexpr Value add(Value total, Value y) {
    const Value joined = join_within(total, y, 4);
    return joined.id != no_node ? joined : total + y;
  }

 private:
  /// Gives `Value{}` unless one of the last few terms of `total` is a neighbour of `y`.
  static constexpr Value join_within(Value total, Value y, int terms) {
    if (total.shape_id() != y.shape_id()) return {};
    if (total.op() == opcode<Pad>) return join(total, y);
    for (int k = 0; k < 2 && terms > 1 && total.op() == opcode<Add>; ++k) {
      const Value joined = join_within(total.operand(k), y, terms - 1);
      if (joined.id == no_node) continue;
      const Value other = total.operand(1 - k);
      return joined.op() == opcode<Pad> ? add(other, joined) : other + joined;
    }
    return {};
  }

  static constexpr Value join(Value a, Value b) {
    const Stripe own = parameters_of<Pad>(a);
    const bool in_order = a.graph->extents.add(own.start, a.operand(0).shape().dims[own.axis]) ==
                          parameters_of<Pad>(b).start;
    const Stripe front = parameters_of<Pad>(in_order ? a : b);
    const Stripe back = parameters_of<Pad>(in_order ? b : a);
    const Value first = (in_order ? a : b).operand(0);
    const Value second = (in_order ? b : a).operand(0);
    Shape shape = first.shape();
    Dim& extent = shape.dims[front.axis];
    Algebra& algebra = a.graph->extents;
    if (front.axis != back.axis || front.step != 1 || back.step != 1 ||
        algebra.add(front.start, extent) != back.start) {
      return {};
    }
    extent = algebra.add(extent, second.shape().dims[front.axis]);
    const Value joined = emit(opcode<Concat>, a.intern(shape), front.axis, first, second);
    return joined.shape_id() == a.shape_id() ? joined : emit<Pad>(a.shape_id(), front, joined);
  }
};

/// Two operands, joined along an axis.
struct Concat : AlongAxis<Derivative::both> {
  static constexpr const char* name = "concat";
  static constexpr With16Bits with_16_bits = With16Bits::moved;
  static constexpr Linear linear = Linear::in_all;
  static constexpr Stripe place_of(Value y, int k) {
    const int axis = parameters_of<Concat>(y);
    return {axis, k == 0 ? fixed(0) : y.operand(0).shape().dims[axis], 1};
  }
  static constexpr Value tangent(Value y, int k, Value d) {
    return emit<Pad>(y.shape_id(), place_of(y, k), d);
  }
  static constexpr Value transpose(Value y, int k, Value d) {
    return emit<Slice>(y.operand(k).shape_id(), place_of(y, k), d);
  }
};

/// Where a bound lies by Python's rules. Where it or the axis is a run-time extent, nothing is
/// clamped; the call checks.
constexpr Dim slice_bound(const Dim& size, const Dim& bound, Index step) {
  if (!bound.is_static()) return bound;
  const Index lowest = step < 0 ? -1 : 0;
  if (bound.is(slice_end)) return size + fixed(lowest);
  const Dim cell = bound.offset < 0 ? size + bound : bound;
  if (!size.is_static()) return cell;
  const Index highest = size.offset + lowest;
  return fixed(cell.offset < lowest ? lowest : cell.offset > highest ? highest : cell.offset);
}

/// `walk` is the axis and the step, and `bounds` the start and the stop.
constexpr Outcome slice_rule(Algebra& algebra, const Shape& from, const Numbers& walk,
                             const Shape& bounds) {
  if (!has_axis(from, walk.items[0])) return refuse(ShapeError::axis);
  const Index step = walk.items[1];
  if (step == 0) return refuse(ShapeError::option_value);
  Outcome result = accept(from);
  Dim& dim = result.shape.dims[axis_of(from.rank, walk.items[0])];
  const Dim start = slice_bound(dim, bounds.dims[0], step);
  const Dim stop =
      step < 0 && bounds.dims[1].is(slice_end) ? fixed(-1) : slice_bound(dim, bounds.dims[1], step);
  dim = step < 0 ? algebra.subtract(start, stop) : algebra.subtract(stop, start);
  if (const Index stride = step < 0 ? -step : step; stride > 1)
    dim = algebra.divide(dim + fixed(stride - 1), stride);
  if (dim.is_static() && dim.offset < 0) dim = fixed(0);
  return result;
}

constexpr Outcome concat_rule(Algebra& algebra, const Numbers& axes, const Shape* parts,
                              int count) {
  if (!has_axis(parts[0], axes.items[0])) return refuse(ShapeError::axis);
  const int joined = axis_of(parts[0].rank, axes.items[0]);
  Shape shape = parts[0];
  for (int k = 1; k < count; ++k) {
    if (parts[k].rank != shape.rank) return refuse(ShapeError::mismatch);
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (axis != joined && parts[k].dims[axis] != shape.dims[axis])
        return refuse(ShapeError::mismatch);
    }
    shape.dims[joined] = algebra.add(shape.dims[joined], parts[k].dims[joined]);
  }
  return accept(shape);
}

/// `count` cells of an axis from `start`, a `step` apart.
constexpr Value narrow(Value x, int axis, const Dim& start, const Dim& count, Index step = 1) {
  Shape shape = x.shape();
  if (start.is(0) && step == 1 && count == shape.dims[axis]) return x;
  shape.dims[axis] = count;
  return emit<Slice>(x.intern(shape), {axis, start, step}, x);
}

/// Zeros with `extent` cells along an axis, and `x` from `start`.
constexpr Value widen(Value x, int axis, const Dim& start, const Dim& extent) {
  Shape shape = x.shape();
  if (start.is(0) && extent == shape.dims[axis]) return x;
  shape.dims[axis] = extent;
  return emit<Pad>(x.intern(shape), {axis, start, 1}, x);
}

constexpr Value slice(Value x, const Numbers& walk, const Shape& bounds) {
  const Shape from = x.shape();
  const int axis = axis_of(from.rank, walk.items[0]);
  return narrow(x, axis, slice_bound(from.dims[axis], bounds.dims[0], walk.items[1]),
                slice_rule(x.graph->extents, from, walk, bounds).shape.dims[axis], walk.items[1]);
}

constexpr Value flip(Value x, const Numbers& axes) {
  const Shape shape = x.shape();
  for (int k = 0; k < axes.count; ++k) {
    const int axis = axis_of(shape.rank, axes.items[k]);
    const Stripe backwards{axis, shape.dims[axis] - fixed(1), -1};
    x = emit<Slice>(x.shape_id(), backwards, x);
  }
  return x;
}

/// Joins halves, so that each element is copied only a logarithmic number of times.
constexpr Value concat(const Numbers& axes, const Value* parts, int count) {
  if (count == 1) return parts[0];
  const Value front = concat(axes, parts, count / 2);
  const Value back = concat(axes, parts + count / 2, count - count / 2);
  const Shape halves[] = {front.shape(), back.shape()};
  return emit<Concat>(front.intern(concat_rule(front.graph->extents, axes, halves, 2).shape),
                      axis_of(front.rank(), axes.items[0]), front, back);
}

constexpr Value concat(int axis, Value front, Value back) {
  const Value parts[] = {front, back};
  return concat({1, {axis}}, parts, 2);
}

}  // namespace etch::detail::dsl
