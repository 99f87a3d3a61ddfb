// Values that come from nowhere, and the markers that the transforms use.
#pragma once

#include <bit>
#include <etch/dsl/graph.hpp>
#include <etch/kernels/random.hpp>

namespace etch::detail::dsl {

/// An argument. The attribute is its number.
struct Input : Primitive<Kind::source, Derivative::none> {
  static constexpr const char* name = "input";
};

/// A scalar. The attribute is an integer itself, or a real as the bits of a double.
struct Constant : Primitive<Kind::source, Derivative::none> {
  static constexpr const char* name = "constant";
};

/// An array. The attribute lists its elements, each held like a constant.
struct Literal : Primitive<Kind::source, Derivative::none> {
  static constexpr const char* name = "literal";
};

/// The number of elements of the shape in the attribute, which has run-time extents.
struct ElementCount : Primitive<Kind::source, Derivative::none> {
  static constexpr const char* name = "element_count";
};

/// 0, 1, 2, ... in row-major order.
struct Iota : Primitive<Kind::source, Derivative::none> {
  static constexpr const char* name = "arange";
};

/// One draw, from a seed and the draw's number. The attribute is the `Distribution`.
struct Random : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "random";
};

/// Whether each of some gradients is marked as unreached in this call. The attribute lists their
/// `Mark`s.
struct Unreached : Primitive<Kind::source, Derivative::none> {
  static constexpr const char* name = "unreached";
};

/// What a transform differentiates in. It is never shared, so other uses of the same value, such
/// as captures, count as constants.
struct Variable : Primitive<Kind::alias, Derivative::both> {
  static constexpr const char* name = "variable";
  static constexpr Linear linear = Linear::in_first;
  static constexpr Value tangent(Value /*y*/, int /*k*/, Value d) { return d; }
  static constexpr Value transpose(Value /*y*/, int /*k*/, Value d) { return d; }
};

struct StopGradient : Primitive<Kind::alias, Derivative::none> {
  static constexpr const char* name = "stop_gradient";
  static constexpr Linear linear = Linear::in_first;
};

/// Operand 0, with a user's rule for its derivative in operand 1. The rule has been traced on a
/// variable that stands for the tangent; the attribute holds that node and the rule's result.
struct CustomRule : Primitive<Kind::alias, Derivative::recorded> {
  static constexpr const char* name = "custom_jvp";

  struct Ends {
    Value tangent;
    Value result;
  };

  /// The rule may use the value, so the node comes first and its ends are set afterwards.
  static constexpr Value attach(Value value, Value operand) {
    const Node node{opcode<CustomRule>, value.type(), value.shape_id(), 0, {value.id, operand.id}};
    return {value.graph, value.graph->add_unique(node)};
  }
  static constexpr void set_ends(Value y, Value tangent, Value result) {
    y.graph->nodes.data[y.id].attribute = tangent.id | Index{result.id} << 32;
  }
  static constexpr Ends ends(Value y) {
    return {{y.graph, static_cast<NodeId>(y.attribute() & 0xffffffff)},
            {y.graph, static_cast<NodeId>(y.attribute() >> 32)}};
  }
};

constexpr Index constant_bits(DType type, double number) {
  if (type == DType::f32) number = static_cast<float>(number);
  return is_floating(type) ? std::bit_cast<Index>(number) : static_cast<Index>(number);
}

constexpr Value constant(Graph* graph, DType type, Index bits) {
  return {graph, graph->add({opcode<Constant>, type, empty_list, bits, {}})};
}

/// A scalar with the element type of `like`.
constexpr Value number(Value like, double value) {
  return constant(like.graph, like.type(), constant_bits(like.type(), value));
}

constexpr bool is_number(Value x, double value) {
  return x.op() == opcode<Constant> && x.attribute() == constant_bits(x.type(), value);
}

/// How many elements `x` has along `axes`, as a scalar of its type.
constexpr Value element_count(Value x, AxisSet axes) {
  const Shape shape = x.shape();
  Shape counted{};
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (contains(axes, axis)) counted.push(shape.dims[axis]);
  }
  const Dim count = counted.count(0, counted.rank);
  if (count.is_static()) return number(x, static_cast<double>(count.offset));
  return {x.graph,
          x.graph->add({opcode<ElementCount>, x.type(), empty_list, x.intern(counted), {}})};
}

constexpr Value iota(Graph* graph, DType type, const Shape& shape) {
  return {graph, graph->add({opcode<Iota>, type, graph->pool.intern(shape), 0, {}})};
}

constexpr Value random(Value seed, Value draw, Distribution distribution, DType type,
                       const Shape& shape) {
  return {seed.graph, seed.graph->add({opcode<Random>,
                                       type,
                                       seed.intern(shape),
                                       static_cast<Index>(distribution),
                                       {seed.id, draw.id}})};
}

constexpr Value variable(Value x) {
  return {x.graph, x.graph->add_unique({opcode<Variable>, x.type(), x.shape_id(), 0, {x.id}})};
}

constexpr Value stop_gradient(Value x) { return emit(opcode<StopGradient>, x.shape_id(), 0, x); }

}  // namespace etch::detail::dsl
