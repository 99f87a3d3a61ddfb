// The primitives that keep a value and change its derivative. No plan holds them.
#pragma once

#include <etch/dsl/primitives/arithmetic.hpp>

namespace etch::detail::dsl {

/// What a transform differentiates in. It is never shared, so other uses of the same value, such
/// as captures, count as constants.
struct Variable : Primitive<Kind::alias, Derivative::both> {
  static constexpr const char* name = "variable";
  static constexpr Value batch(const Batch& b) { return batch_like_first(b); }
  static constexpr Linear linear = Linear::in_first;
  static constexpr Value tangent(Value /*y*/, int /*k*/, Value d) { return d; }
  static constexpr Value transpose(Value /*y*/, int /*k*/, Value d) { return d; }
};

constexpr Value variable(Value x) {
  return {x.graph, x.graph->add_unique({opcode<Variable>, x.type(), x.shape_id(), 0, {x.id}})};
}

struct StopGradient : Primitive<Kind::alias, Derivative::none> {
  static constexpr const char* name = "stop_gradient";
  static constexpr Value batch(const Batch& b) { return batch_like_first(b); }
  static constexpr Linear linear = Linear::in_first;
};

constexpr Value stop_gradient(Value x) { return emit(opcode<StopGradient>, x.shape_id(), 0, x); }

/// For a function whose value and derivatives are each best computed by another formula. It is
/// operand 0, with the derivative of operand 1, times operand 2 if there is one.
struct Surrogate : Primitive<Kind::alias, Derivative::both> {
  static constexpr const char* name = "surrogate";

  static constexpr Value batch(const Batch& b) {
    const Value operands[] = {b.full(0), b.aligned(1), b.aligned(2)};
    return b.node(b.shape(), 0, operands[0], operands[1], operands[2]);
  }
  static constexpr Value tangent(Value y, int k, Value d) {
    if (k != 1) return {};
    return y.operand(2).id == no_node ? d : d * y.operand(2);
  }
  static constexpr Value transpose(Value y, int k, Value d) { return tangent(y, k, d); }
};

/// A function of each element of `x`. Its higher derivatives are those of `slope`.
constexpr Value with_slope(Value x, Value slope, Value value) {
  const Node node{opcode<Surrogate>,
                  value.type(),
                  value.shape_id(),
                  0,
                  {stop_gradient(value).id, x.id, slope.id}};
  return {x.graph, x.graph->add(node)};
}

/// Of `formula`, only what its derivatives need is ever run.
constexpr Value with_derivatives_of(Value formula, Value value) {
  return with_slope(formula, {}, value);
}

/// The result of a product. Under `autocast` it is rounded to 16 bits, and so are its derivatives.
constexpr Value product_result(Value y) {
  return y.type() == DType::f32 ? widened(cast(y, y.graph->autocast)) : y;
}

/// An operand of a product. Under `autocast` it is rounded to 16 bits, but its derivatives are not.
constexpr Value product_operand(Value x) {
  if (x.graph->autocast == DType::f32 || stored_as(x) != DType::f32) return x;
  return with_derivatives_of(x, product_result(x));
}

/// (value, rule, arguments...). The rule is a user's, as a region.
struct CustomRule : Primitive<Kind::alias, Derivative::region> {
  static constexpr const char* name = "custom_jvp";

  /// The region's placeholders have the batch axis, so all that they stand for must have it too.
  static constexpr Value batch(const Batch& b) {
    Vector<NodeId> operands;
    for (int k = 0; k < b.count; ++k) operands.push(k == 1 ? b[k].id : b.full(k).id);
    const Node node{b.y.op(), b.y.type(), b.shape(), 0, {}};
    return {b.y.graph, b.y.graph->add_call(node, operands.data, operands.size)};
  }
};

}  // namespace etch::detail::dsl
