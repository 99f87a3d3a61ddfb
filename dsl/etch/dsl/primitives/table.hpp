// One table of what the passes and transforms know about each primitive. They name none of them.
#pragma once

#include <etch/dsl/primitives/aliases.hpp>
#include <etch/dsl/primitives/attention.hpp>
#include <etch/dsl/primitives/axis_map.hpp>
#include <etch/dsl/primitives/calls.hpp>
#include <etch/dsl/primitives/convolution.hpp>
#include <etch/dsl/primitives/exchange.hpp>
#include <etch/dsl/primitives/indexing.hpp>
#include <etch/dsl/primitives/matmul.hpp>
#include <etch/dsl/primitives/placed_slices.hpp>
#include <etch/dsl/primitives/pointwise.hpp>
#include <etch/dsl/primitives/pooling.hpp>
#include <etch/dsl/primitives/quantized.hpp>
#include <etch/dsl/primitives/reduction.hpp>
#include <etch/dsl/primitives/rounding.hpp>
#include <etch/dsl/primitives/sorting.hpp>
#include <etch/dsl/primitives/structure.hpp>
#include <etch/dsl/primitives/unfold.hpp>
#include <etch/dsl/primitives/weighted_rows.hpp>

namespace etch::detail::dsl {

struct Rules {
  /// The share of operand `k` in a derivative of node `y`.
  using Rule = Value (*)(Value y, int k, Value d);

  const char* name;
  Reducer reducer;
  Cheap cheap;
  With16Bits with_16_bits;
  bool commutes_with_max;
  bool only_regroups;
  bool varies;
  bool collective;
  bool pooled;  // its attribute is a list
  Linear linear;
  Derivative derivative;
  Rule tangent;    // from the operand's tangent to the node's
  Rule transpose;  // from the node's cotangent to the operand's
  Value (*add)(Value y, Value other);
  Value (*batch)(const Batch& batch);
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
  Vector<NodeId> operands;
  for (int j = 0; y.operand(j).id != no_node; ++j) operands.push(j == k ? d.id : y.operand(j).id);
  return {y.graph, y.graph->add_call(y.node(), operands.data, operands.size)};
}

constexpr Value plain_sum(Value y, Value other) { return y + other; }

constexpr Value batch_pointwise(const Batch& b) {
  const Value operands[] = {b.aligned(0), b.aligned(1), b.aligned(2)};
  return pointwise(b.y.op(), b.y.type(), operands[0], operands[1], operands[2]);
}

constexpr Value no_batching(const Batch& /*batch*/) { return {}; }

template <class Op>
constexpr Rules rules_of() {
  Rules rules{Op::name,
              Op::reducer,
              Op::cheap,
              Op::with_16_bits,
              Op::commutes_with_max,
              Op::only_regroups,
              Op::varies,
              Op::collective,
              is_pooled<typename Op::Parameters>,
              Op::linear,
              Op::derivative,
              {},
              {},
              plain_sum,
              Op::kind == Kind::pointwise ? batch_pointwise : no_batching};
  if constexpr (requires { Op::batch; }) rules.batch = Op::batch;
  if constexpr (requires { Op::add; }) rules.add = Op::add;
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

  template <class F>
  static void visit(Opcode op, const F& f) {
    static constexpr void (*calls[])(const F&) = {call<Ops, F>...};
    calls[op](f);
  }

 private:
  template <class Op, class F>
  static void call(const F& f) {
    f(static_cast<Op*>(nullptr));
  }
};

/// Both are indexed by opcode.
inline constexpr const auto& rules = RuleTable<Primitives>::rules;
inline constexpr const auto& kinds = RuleTable<Primitives>::kinds;

constexpr DType stored_as(Value x) {
  while (kinds[x.op()] == Kind::view || kinds[x.op()] == Kind::alias ||
         rules[x.op()].with_16_bits == With16Bits::moved) {
    x = x.operand(0);
  }
  if (x.type() != DType::f32 || kinds[x.op()] != Kind::pointwise) return x.type();
  if (x.op() == opcode<Cast> && is_16_bit(x.operand(0).type())) return x.operand(0).type();
  return static_cast<DType>(x.attribute());
}

/// Calls `f` with a null pointer to the primitive that has this number.
template <class F>
void with_primitive(Opcode op, const F& f) {
  RuleTable<Primitives>::visit(op, f);
}

}  // namespace etch::detail::dsl
