// Values that are computed from no other array.
#pragma once

#include <etch/dsl/graph/primitive.hpp>
#include <etch/kernels/random.hpp>

namespace etch::detail::dsl {

/// An argument. The parameter is its number.
struct Input : Primitive<Kind::input, Derivative::none, int> {
  static constexpr const char* name = "input";
  static void describe(auto& text, int number) { text.number(number); }
};

/// A scalar. The parameter is an integer itself, or a real as the bits of a double.
struct Constant : Primitive<Kind::constant, Derivative::none, Index> {
  static constexpr const char* name = "constant";
  static void describe(auto& text, Index bits) { text.element(bits); }
};

/// An array. The list holds its elements, each like a constant.
struct Literal : Primitive<Kind::constant, Derivative::none, List> {
  static constexpr const char* name = "literal";
};

/// A number of elements. The list is their shape, which has run-time extents.
struct ElementCount : Primitive<Kind::constant, Derivative::none, List> {
  static constexpr const char* name = "element_count";
  static constexpr bool varies = true;
};

/// 0, 1, 2, ... in row-major order.
struct Iota : Primitive<Kind::constant, Derivative::none> {
  static constexpr const char* name = "arange";
};

/// One draw, from a seed and the draw's number.
struct Random : Primitive<Kind::kernel, Derivative::none, Distribution> {
  static constexpr const char* name = "random";
  static void describe(auto& text, Distribution distribution) {
    text.word(distribution == Distribution::uniform ? "uniform" : "normal");
  }
};

/// Whether each of some gradients is marked as unreached in this call. The list holds their
/// `Mark`s.
struct Unreached : Primitive<Kind::constant, Derivative::none, List> {
  static constexpr const char* name = "unreached";
  static constexpr bool varies = true;
};

constexpr Index constant_bits(DType type, double number) {
  const ElementFacts& facts = facts_of(type);
  return facts.floating ? __builtin_bit_cast(Index, facts.round(number))
                        : static_cast<Index>(number);
}

constexpr Value constant(Graph* graph, DType type, Index bits) {
  return {graph, graph->add({opcode<Constant>, type, empty_list, bits, {}})};
}

/// A scalar with the element type of `like`.
constexpr Value number(Value like, double value) {
  const DType type = like.type();
  return constant(like.graph, type, constant_bits(type, value));
}

constexpr bool is_number(Value x, double value) {
  return x.op() == opcode<Constant> && x.attribute() == constant_bits(x.type(), value);
}

/// Whether every element is known to be 0.
constexpr bool is_zero(Value x) {
  if (x.op() == opcode<Broadcast>) return is_zero(x.operand(0));
  if (x.op() != opcode<Literal>) return is_number(x, 0);
  const Index* list = x.graph->pool.words.data + x.attribute();
  for (Index k = 1; k <= list[0]; ++k) {
    if (list[k] != 0) return false;
  }
  return true;
}

/// How many elements a shape has, as a scalar.
constexpr Value element_count(Graph* graph, DType type, const Shape& shape) {
  const Dim count = shape.count(0, shape.rank);
  if (count.is_static())
    return constant(graph, type, constant_bits(type, static_cast<double>(count.offset)));
  return {graph,
          graph->add({opcode<ElementCount>, type, empty_list, graph->pool.intern(shape), {}})};
}

constexpr Value extent_value(Graph* graph, DType type, const Dim& extent) {
  return element_count(graph, type, {1, {extent}});
}

/// How many elements `x` has along `axes`, as a scalar of its type.
constexpr Value element_count(Value x, AxisSet axes) {
  const Shape shape = x.shape();
  Shape counted{};
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (contains(axes, axis)) counted.push(shape.dims[axis]);
  }
  return element_count(x.graph, x.type(), counted);
}

constexpr Value iota(Graph* graph, DType type, const Shape& shape) {
  return {graph, graph->add({opcode<Iota>, type, graph->pool.intern(shape), 0, {}})};
}

constexpr Value random(Value seed, Value draw, Distribution distribution, DType type,
                       const Shape& shape) {
  return emit<Random>(type, seed.intern(shape), distribution, seed, draw);
}

}  // namespace etch::detail::dsl
