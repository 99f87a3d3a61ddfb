// Reductions and the cumulative sum. A reduction's node keeps each reduced axis with size 1.
#pragma once

#include <etch/dsl/primitives/reshaping.hpp>
#include <etch/dsl/primitives/window.hpp>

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
    return refuse(Fault::option);
  }
  if (const Fault fault = check_axes(from, settings.axes); fault != Fault::none)
    return refuse(fault);
  return accept(
      reduced_shape(from, axis_set(from.rank, settings.axes), settings.has(option::keep_dims)));
}

constexpr Outcome reduction_rule(const Shape& from, const Settings& settings) {
  return settings.has(option::correction) ? refuse(Fault::option) : variance_rule(from, settings);
}

/// No element means no maximum.
constexpr Outcome extremum_rule(const Shape& from, const Settings& settings) {
  const Outcome result = reduction_rule(from, settings);
  for (int axis = 0; result.fault == Fault::none && axis < from.rank; ++axis) {
    if (contains(axis_set(from.rank, settings.axes), axis) && from.dims[axis].is(0)) {
      return refuse(Fault::empty);
    }
  }
  return result;
}

/// One axis, or none for the position among all elements.
constexpr Outcome argmax_rule(const Shape& from, const Settings& settings) {
  if (settings.axes.count > 1) return refuse(Fault::option);
  if (settings.axes.count == 0 && !from.count(0, from.rank).is_valid()) {
    return refuse(Fault::runtime_extent);
  }
  return extremum_rule(from, settings);
}

/// The attribute is the set of axes.
constexpr Value reduce(Opcode op, Value x, AxisSet axes) {
  const Shape from = x.shape();
  for (int axis = 0; axis < from.rank; ++axis) {
    if (from.dims[axis].is(1)) axes &= ~(1U << axis);
  }
  return axes == 0 ? x : emit(op, x.intern(reduced_shape(from, axes, true)), axes, x);
}

constexpr Value sum(Value x, AxisSet axes) {
  // Placing moves values within their image and loses none, so sum them before they are spread.
  if (x.op() == opcode<PoolPlace> && (axes | 3U) == (1U << x.rank()) - 1 &&
      always_chooses(read_window(x.graph->pool.words.data, x.attribute()))) {
    x = x.operand(0);
  }
  return reduce(opcode<Sum>, x, axes);
}

constexpr Value argmax(Value x, int axis) {
  const ListId shape = x.intern(reduced_shape(x.shape(), 1U << axis, true));
  return {x.graph, x.graph->add({opcode<Argmax>, DType::i64, shape, axis, {x.id}})};
}

struct Sum : Primitive<Kind::reduction, Derivative::linear> {
  static constexpr const char* name = "sum";
  static constexpr Reducer reducer = Reducer::sum;
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return broadcast(d, y.operand(0).shape_id());
  }
};

/// The elements that equal the result share its derivative equally. None equals a NaN, and then
/// the derivative is 0 / 0 for all.
struct Extremum : Primitive<Kind::reduction, Derivative::both> {
  static constexpr AxisSet axes(Value y) { return static_cast<AxisSet>(y.attribute()); }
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

/// The attribute is the axis.
struct Argmax : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "argmax";
};

/// The attribute is twice the axis, plus 1 if the sum runs from the back.
struct Cumsum : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "cumsum";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<Cumsum>, y.shape_id(), y.attribute() ^ 1, d);
  }
};

constexpr Value cumsum(Value x, int axis) {
  return emit(opcode<Cumsum>, x.shape_id(), Index{2} * axis, x);
}

}  // namespace etch::detail::dsl
