// For a function whose value and derivatives are each best computed by another formula.
#pragma once

#include <etch/dsl/primitives/arithmetic.hpp>

namespace etch::detail::dsl {

/// Operand 0, with the derivative of operand 1, times the node in the attribute if there is one.
struct Surrogate : Primitive<Kind::alias, Derivative::both> {
  static constexpr const char* name = "surrogate";
  static constexpr Value tangent(Value y, int /*k*/, Value d) {
    return y.attribute() == no_node ? d : d * Value{y.graph, static_cast<NodeId>(y.attribute())};
  }
  static constexpr Value transpose(Value y, int k, Value d) { return tangent(y, k, d); }
};

/// Of `formula`, only what its derivatives need is ever run.
constexpr Value with_derivatives_of(Value formula, Value value) {
  return emit(opcode<Surrogate>, value.shape_id(), no_node, stop_gradient(value), formula);
}

/// A function of each element of `x`. Its higher derivatives are those of `slope`.
constexpr Value with_slope(Value x, Value slope, Value value) {
  return emit(opcode<Surrogate>, value.shape_id(), slope.id, stop_gradient(value), x);
}

}  // namespace etch::detail::dsl
