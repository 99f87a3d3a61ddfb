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
  [[nodiscard]] bool fits(const Layout& whole, const Layout& part, const auto& size_of) const {
    const Index count = part.sizes[axis];
    const auto holds = [&](Index cell) { return cell >= 0 && cell < whole.sizes[axis]; };
    return count == 0 || (holds(size_of(start)) && holds(size_of(start) + (count - 1) * step));
  }
};

template <Kind K>
struct Striped : Primitive<K, Derivative::linear, Stripe> {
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
  static const char* too_short(const Layout& operand, const Layout& result, const Stripe& stripe,
                               const auto& size_of) {
    return stripe.fits(operand, result, size_of) ? nullptr : name;
  }
};

/// Zeros, with the operand on the stripe.
struct Pad : Striped<Kind::kernel> {
  static constexpr const char* name = "pad";
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<Slice>(y, k, d); }
  static const char* too_short(const Layout& operand, const Layout& result, const Stripe& stripe,
                               const auto& size_of) {
    return stripe.fits(result, operand, size_of) ? nullptr : Slice::name;
  }

  /// Neighbouring stripes are joined. So slices that split a tensor give it a gradient without
  /// zeros.
  static constexpr Value add(Value a, Value b) {
    if (b.op() != opcode<Pad> || b.shape_id() != a.shape_id()) return a + b;
    const bool in_order = parameters_of<Pad>(a).start.offset < parameters_of<Pad>(b).start.offset;
    const Stripe front = parameters_of<Pad>(in_order ? a : b);
    const Stripe back = parameters_of<Pad>(in_order ? b : a);
    const Value first = (in_order ? a : b).operand(0);
    const Value second = (in_order ? b : a).operand(0);
    Shape shape = first.shape();
    Dim& extent = shape.dims[front.axis];
    if (front.axis != back.axis || front.step != 1 || back.step != 1 ||
        !a.shape().dims[front.axis].is_static() || front.start + extent != back.start) {
      return a + b;
    }
    extent = extent + second.shape().dims[front.axis];
    const Value joined = emit(opcode<Concat>, a.intern(shape), front.axis, first, second);
    return joined.shape_id() == a.shape_id() ? joined : emit<Pad>(a.shape_id(), front, joined);
  }
};

/// Two operands, joined along an axis.
struct Concat : AlongAxis<Derivative::both> {
  static constexpr const char* name = "concat";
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
  if (!has_axis(from, range.items[0])) return refuse(ShapeError::axis);
  const Index step = range.items[3];
  if (step == 0) return refuse(ShapeError::option_value);
  Outcome result = accept(from);
  Dim& dim = result.shape.dims[axis_of(from.rank, range.items[0])];
  if (!dim.is_static() && step != 1) return refuse(ShapeError::runtime_extent);
  const bool to_front = step < 0 && range.items[2] == slice_end;
  const Dim stop = to_front ? fixed(-1) : slice_bound(dim, range.items[2], step);
  dim = stop - slice_bound(dim, range.items[1], step);
  if (dim.scale < 0) return refuse(ShapeError::runtime_extent);
  if (dim.is_static()) {
    const Index distance = step < 0 ? -dim.offset : dim.offset;
    dim = fixed(distance <= 0 ? 0 : ceil_div(distance, step < 0 ? -step : step));
  }
  return result;
}

constexpr Outcome concat_rule(const Numbers& axes, const Shape* parts, int count) {
  if (!has_axis(parts[0], axes.items[0])) return refuse(ShapeError::axis);
  const int joined = axis_of(parts[0].rank, axes.items[0]);
  Shape shape = parts[0];
  for (int k = 1; k < count; ++k) {
    if (parts[k].rank != shape.rank) return refuse(ShapeError::mismatch);
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (axis != joined && parts[k].dims[axis] != shape.dims[axis])
        return refuse(ShapeError::mismatch);
    }
    shape.dims[joined] = shape.dims[joined] + parts[k].dims[joined];
  }
  return shape.dims[joined].is_valid() ? accept(shape) : refuse(ShapeError::runtime_extent);
}

constexpr Value slice(Value x, const Numbers& range) {
  const Shape from = x.shape();
  const int axis = axis_of(from.rank, range.items[0]);
  const Index step = range.items[3];
  const ListId shape = x.intern(slice_rule(from, range).shape);
  if (shape == x.shape_id() && step == 1) return x;
  const Stripe stripe{axis, slice_bound(from.dims[axis], range.items[1], step), step};
  return emit<Slice>(shape, stripe, x);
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
  return emit<Concat>(front.intern(concat_rule(axes, halves, 2).shape),
                      axis_of(front.rank(), axes.items[0]), front, back);
}

}  // namespace etch::detail::dsl
