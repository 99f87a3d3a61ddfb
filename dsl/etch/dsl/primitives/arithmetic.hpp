// Pointwise nodes, and the operators that rules and formulas are written with.
#pragma once

#include <etch/dsl/primitives/source.hpp>

namespace etch::detail::dsl {

/// Whether `part` is static and broadcasts to `whole`. It reads the shapes in place, which
/// costs far less than making them.
constexpr bool covers(const Index* words, ListId whole, ListId part) {
  const Index length = words[part];
  const Index skipped = words[whole] - length;
  for (Index at = 1; skipped >= 0 && at < length; at += 3) {
    if (words[part + at + 2] != 0) return false;
    if (words[part + at] == 1) continue;
    if (words[whole + skipped + at] != words[part + at] || words[whole + skipped + at + 2] != 0)
      return false;
  }
  return skipped >= 0;
}

constexpr ListId common_shape(Graph* graph, ListId a, ListId b) {
  if (a == b || b == empty_list) return a;
  if (a == empty_list) return b;
  const Index* words = graph->pool.words.data;
  if (covers(words, a, b)) return a;
  if (covers(words, b, a)) return b;
  return graph->pool.intern(broadcast_rule(read_shape(words, a), read_shape(words, b)).shape);
}

/// The type that a value has in memory. A float may have a 16-bit one. table.hpp defines it.
constexpr DType stored_as(Value x);

/// Under `autocast`, a pointwise node of floats is stored in 16 bits if all the real operands of
/// its own shape are. Its attribute says so.
constexpr Index autocast_attribute(Graph* graph, const Node& node) {
  DType stored = DType::f32;
  for (int k = 0; node.type == DType::f32 && node.operands[k] != no_node; ++k) {
    const Value operand{graph, node.operands[k]};
    if (operand.shape_id() != node.shape || !is_floating(operand.type())) continue;
    stored = stored_as(operand);
    if (stored != graph->autocast || node.shape == empty_list) return 0;
  }
  return static_cast<Index>(stored);
}

/// A pointwise node stretches its own operands. An explicit broadcast therefore moves from an
/// operand to the result, and work on stretched values is done once.
constexpr Value pointwise(Opcode op, DType type, Value a, Value b = {}, Value c = {}) {
  Graph* graph = a.graph;
  Node node{op, type, empty_list, 0, {a.id, b.id, c.id}};
  ListId stretched = empty_list;
  for (int k = 0; NodeId id = node.operands[k]; ++k) {
    if (graph->nodes.data[id].op == opcode<Broadcast>) {
      stretched = common_shape(graph, stretched, graph->nodes.data[id].shape);
      id = node.operands[k] = graph->nodes.data[id].operands[0];
    }
    const ListId shape = graph->nodes.data[id].shape;
    if (shape != node.shape && shape != empty_list)
      node.shape = node.shape == empty_list ? shape : common_shape(graph, node.shape, shape);
  }
  if (graph->autocast != DType::f32) node.attribute = autocast_attribute(graph, node);
  if (stretched == empty_list) return {graph, graph->add(node)};
  return broadcast({graph, graph->add(node)}, common_shape(graph, node.shape, stretched));
}

template <class Op>
constexpr Value unary(Value x) {
  return pointwise(opcode<Op>, x.graph->nodes.data[x.id].type, x);
}

template <class Op>
constexpr Value binary(Value a, Value b) {
  return pointwise(opcode<Op>, a.graph->nodes.data[a.id].type, a, b);
}

template <class Op>
constexpr Value predicate(Value a, Value b) {
  return pointwise(opcode<Op>, DType::boolean, a, b);
}

/// Whether every element is known to be 1, as in the first cotangent of a gradient.
constexpr bool is_one(Value x) {
  const Opcode op = x.graph->nodes.data[x.id].op;
  if (op == opcode<Broadcast>) return is_number(x.operand(0), 1);
  return op == opcode<Constant> && is_number(x, 1);
}

constexpr Value multiply(Value a, Value b) {
  if (!is_one(a) && !is_one(b)) return binary<Mul>(a, b);
  return broadcast(is_one(a) ? b : a, common_shape(a.graph, a.shape_id(), b.shape_id()));
}

constexpr Value operator+(Value a, Value b) { return binary<Add>(a, b); }
constexpr Value operator-(Value a, Value b) { return binary<Sub>(a, b); }
constexpr Value operator*(Value a, Value b) { return multiply(a, b); }
constexpr Value operator/(Value a, Value b) { return binary<Div>(a, b); }
constexpr Value operator-(Value x) { return unary<Neg>(x); }
constexpr Value operator+(Value a, double b) { return a + number(a, b); }
constexpr Value operator-(Value a, double b) { return a - number(a, b); }
constexpr Value operator*(Value a, double b) { return a * number(a, b); }
constexpr Value operator-(double a, Value b) { return number(b, a) - b; }
constexpr Value operator/(double a, Value b) { return number(b, a) / b; }

constexpr Value less(Value a, Value b) { return predicate<Less>(a, b); }
constexpr Value less_equal(Value a, Value b) { return predicate<LessEqual>(a, b); }
constexpr Value greater(Value a, Value b) { return less(b, a); }
constexpr Value greater_equal(Value a, Value b) { return less_equal(b, a); }
constexpr Value equal(Value a, Value b) { return predicate<Equal>(a, b); }
constexpr Value not_equal(Value a, Value b) { return unary<Not>(equal(a, b)); }

constexpr Value select(Value condition, Value a, Value b) {
  return pointwise(opcode<Select>, a.type(), condition, a, b);
}

/// `x`, or 0 where `condition` holds.
constexpr Value zero_where(Value condition, Value x) { return select(condition, number(x, 0), x); }

/// `x` where `condition` holds, and 0 elsewhere.
constexpr Value only_where(Value condition, Value x) { return select(condition, x, number(x, 0)); }

constexpr Value cast(Value x, DType type) {
  if (x.type() == type) return x;
  if (is_16_bit(type) || is_16_bit(x.type())) x.graph->has_16_bits = true;
  return pointwise(opcode<Cast>, type, x);
}

/// `x` in the type that formulas compute with.
constexpr Value widened(Value x) { return cast(x, computed_type(x.type())); }

constexpr Value power(Value base, Value exponent) {
  if (is_number(exponent, 1)) return base;
  if (is_number(exponent, 2)) return base * base;
  if (is_number(exponent, 3)) return base * base * base;
  if (is_number(exponent, 0.5)) return unary<Sqrt>(base);
  if (is_number(exponent, -1)) return 1 / base;
  return binary<Pow>(base, exponent);
}

}  // namespace etch::detail::dsl
