// Reductions and the cumulative sum. A reduction's node keeps each reduced axis with size 1.
#pragma once

#include <etch/dsl/primitives/pooling.hpp>
#include <etch/dsl/primitives/reshaping.hpp>

namespace etch::detail::dsl {

constexpr Shape reduced_shape(const Shape& from, AxisSet axes, bool keep_dims) {
  Shape shape{};
  for (int axis = 0; axis < from.rank; ++axis) {
    if (!contains(axes, axis)) shape.push(from.dims[axis]);
    if (contains(axes, axis) && keep_dims) shape.push(fixed(1));
  }
  return shape;
}

constexpr Outcome variance_rule(const Shape& from, const Settings& settings) {
  if (!settings.only(option::axes | option::keep_dims | option::correction)) {
    return refuse(ShapeError::option);
  }
  if (const ShapeError error = check_axes(from, settings.axes); error != ShapeError::none)
    return refuse(error);
  return accept(
      reduced_shape(from, axis_set(from.rank, settings.axes), settings.has(option::keep_dims)));
}

constexpr Outcome reduction_rule(const Shape& from, const Settings& settings) {
  return settings.has(option::correction) ? refuse(ShapeError::option)
                                          : variance_rule(from, settings);
}

/// No element means no maximum.
constexpr Outcome extremum_rule(const Shape& from, const Settings& settings) {
  const Outcome result = reduction_rule(from, settings);
  for (int axis = 0; result.error == ShapeError::none && axis < from.rank; ++axis) {
    if (contains(axis_set(from.rank, settings.axes), axis) && from.dims[axis].is(0)) {
      return refuse(ShapeError::empty);
    }
  }
  return result;
}

/// One axis, or none for the position among all elements.
constexpr Outcome argmax_rule(const Shape& from, const Settings& settings) {
  if (settings.axes.count > 1) return refuse(ShapeError::option);
  return extremum_rule(from, settings);
}

/// `op` is a reduction.
constexpr Value reduce(Opcode op, Value x, AxisSet axes) {
  if (is_16_bit(x.type())) return cast(reduce(op, widened(x), axes), x.type());
  const Shape from = x.shape();
  for (int axis = 0; axis < from.rank; ++axis) {
    if (from.dims[axis].is(1)) axes &= ~(1U << axis);
  }
  return axes == 0 ? x : emit(op, x.intern(reduced_shape(from, axes, true)), axes, x);
}

constexpr Value sum(Value x, AxisSet axes) {
  // Placing moves values within their image and loses none, so sum them before they are spread.
  if (x.op() == opcode<PoolPlace> && (axes | 3U) == (1U << x.rank()) - 1 &&
      always_chooses(parameters_of<PoolPlace>(x))) {
    x = x.operand(0);
  }
  return reduce(opcode<Sum>, x, axes);
}

template <Derivative D>
struct Reducing : Primitive<Kind::reduction, D, AxisSet> {
  static constexpr Value batch(const Batch& b) {
    return b.node(b.shape(), b.y.attribute() << 1, b[0]);
  }

  static void describe(auto& text, AxisSet axes) {
    Numbers listed{};
    for (int axis = 0; axis < max_rank; ++axis) {
      if (contains(axes, axis)) listed.push(axis);
    }
    text.setting("axes", listed);
  }
};

struct Sum : Reducing<Derivative::linear> {
  static constexpr const char* name = "sum";
  static constexpr Reducer reducer = Reducer::sum;
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return broadcast(d, y.operand(0).shape_id());
  }
};

/// Its derivatives come from a formula; see `product` in formulas/statistics.hpp.
struct Prod : Reducing<Derivative::none> {
  static constexpr const char* name = "prod";
  static constexpr Reducer reducer = Reducer::product;
};

/// The elements that equal the result share its derivative equally. None equals a NaN, and then
/// the derivative is 0 / 0 for all.
struct Extremum : Reducing<Derivative::both> {
  static constexpr AxisSet axes(Value y) { return parameters_of<Extremum>(y); }
  static constexpr Value winners(Value y) { return equal(y.operand(0), y); }
  static constexpr Value ties(Value y) { return sum(cast(winners(y), y.type()), axes(y)); }
  static constexpr Value tangent(Value y, int /*k*/, Value d) {
    return sum(only_where(winners(y), d), axes(y)) / ties(y);
  }
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return d / ties(y) * cast(winners(y), y.type());
  }
};

struct Max : Extremum {
  static constexpr const char* name = "amax";
  static constexpr Reducer reducer = Reducer::max;
};

struct Min : Extremum {
  static constexpr const char* name = "amin";
  static constexpr Reducer reducer = Reducer::min;
};

struct Argmax : AlongAxis<Derivative::none> {
  static constexpr const char* name = "argmax";
};

constexpr Value argmax(Value x, int axis) {
  return emit<Argmax>(DType::i64, x.intern(reduced_shape(x.shape(), 1U << axis, true)), axis, x);
}

/// An axis, and which of its ends to begin at.
struct Direction {
  Index axis;
  WideBool reversed;
};

struct Cumsum : Primitive<Kind::kernel, Derivative::linear, Direction> {
  static constexpr const char* name = "cumsum";

  static constexpr Value batch(const Batch& b) { return batch_along_axis<Direction>(b); }
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    const Direction direction = parameters_of<Cumsum>(y);
    return emit<Cumsum>(y.shape_id(), {direction.axis, !direction.reversed}, d);
  }
  static void describe(auto& text, const Direction& direction) {
    text.setting("axis", direction.axis);
    if (direction.reversed) text.word("reversed");
  }
};

constexpr Value cumsum(Value x, int axis) { return emit<Cumsum>(x.shape_id(), {axis, false}, x); }

}  // namespace etch::detail::dsl
