// One table of what the passes and transforms know about each primitive. They name none of them.
#pragma once

#include <etch/dsl/primitives/axis_map.hpp>
#include <etch/dsl/primitives/convolution.hpp>
#include <etch/dsl/primitives/exchange.hpp>
#include <etch/dsl/primitives/indexing.hpp>
#include <etch/dsl/primitives/matmul.hpp>
#include <etch/dsl/primitives/pointwise.hpp>
#include <etch/dsl/primitives/pooling.hpp>
#include <etch/dsl/primitives/reduction.hpp>
#include <etch/dsl/primitives/surrogate.hpp>
#include <etch/dsl/primitives/unfold.hpp>

namespace etch::detail::dsl {

struct Rules {
  /// The share of operand `k` in a derivative of node `y`.
  using Rule = Value (*)(Value y, int k, Value d);

  const char* name;
  Reducer reducer;
  bool commutes_with_max;
  Linear linear;
  Derivative derivative;
  Rule tangent;    // from the operand's tangent to the node's
  Rule transpose;  // from the node's cotangent to the operand's
};

template <class Op>
constexpr Value pointwise_rule(Value y, int k, Value d) {
  if constexpr (requires { Op::tangent(y, y, d); }) {
    return Op::tangent(y.operand(0), y, d);
  } else if constexpr (requires { Op::tangent(k, y, y, y, d); }) {
    return Op::tangent(k, y.operand(0), y.operand(1), y, d);
  } else {
    return Op::tangent(k, y.operand(0), y.operand(1), y.operand(2), y, d);
  }
}

/// A linear map is its own derivative.
constexpr Value linear_tangent(Value y, int k, Value d) {
  Node node = y.node();
  node.operands[k] = d.id;
  return {y.graph, y.graph->add(node)};
}

template <class Op>
constexpr Rules rules_of() {
  Rules rules{Op::name, Op::reducer, Op::commutes_with_max, Op::linear, Op::derivative, {}, {}};
  if constexpr (Op::derivative == Derivative::pointwise) {
    rules.tangent = rules.transpose = pointwise_rule<Op>;
  } else if constexpr (Op::derivative == Derivative::linear) {
    rules.tangent = linear_tangent;
    rules.transpose = Op::transpose;
  } else if constexpr (Op::derivative == Derivative::both) {
    rules.tangent = Op::tangent;
    rules.transpose = Op::transpose;
  }
  return rules;
}

template <class List>
struct RuleTable;

template <class... Ops>
struct RuleTable<TypeList<Ops...>> {
  static constexpr Rules rules[] = {rules_of<Ops>()...};
  static constexpr Kind kinds[] = {Ops::kind...};
};

/// Both are indexed by opcode.
inline constexpr const auto& rules = RuleTable<Primitives>::rules;
inline constexpr const auto& kinds = RuleTable<Primitives>::kinds;

}  // namespace etch::detail::dsl
