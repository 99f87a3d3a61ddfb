// Forward and reverse mode. Each adds ordinary nodes to the graph, so they nest to any order.
#pragma once

#include <etch/dsl/rules.hpp>

namespace etch::detail::dsl {

/// The nodes from `first` up to `end`, each with a derivative that starts as a symbolic zero.
class Sweep {
 public:
  /// No node before `first` depends on the variables. Those that are `no_node` are skipped.
  constexpr Sweep(Graph* graph, NodeId first, NodeId end, const NodeId* variables, int count)
      : graph_(graph), first_(first), end_(end), slots_(end - first) {
    for (int k = 0; k < count; ++k) {
      if (variables[k] != no_node) slots_.data[variables[k] - first].active = true;
    }
    mark_active();
  }

  /// Adds to the derivative of a node: a variable's tangent, or an output's cotangent.
  constexpr void seed(Value node, Value derivative) {
    if (node.id < first_ || node.id >= end_) return;
    NodeId& total = slots_.data[node.id - first_].derivative;
    total = total == no_node ? derivative.id : (Value{graph_, total} + derivative).id;
  }

  /// After a sweep: whether the node's derivative is more than a symbolic zero.
  [[nodiscard]] constexpr bool reaches(Value node) const {
    return node.id >= first_ && node.id < end_ &&
           slots_.data[node.id - first_].derivative != no_node;
  }

  /// After a sweep: an output's tangent, or a variable's cotangent.
  [[nodiscard]] constexpr Value derivative(Value node) const {
    if (reaches(node)) return {graph_, slots_.data[node.id - first_].derivative};
    return broadcast(number(node, 0), node.shape_id());
  }

  constexpr void forward() {
    for (NodeId id = first_; id < end_; ++id) {
      if (!slots_.data[id - first_].computed) continue;
      const Value y{graph_, id};
      const Node node = y.node();
      for (int k = 0; k < max_arity && node.operands[k] != no_node; ++k) {
        if (node.operands[k] < first_) continue;
        const NodeId d = slots_.data[node.operands[k] - first_].derivative;
        if (d == no_node) continue;
        const Value share = rules[node.op].derivative == Derivative::recorded
                                ? replay(y, k, {graph_, d}, false)
                                : rules[node.op].tangent(y, k, {graph_, d});
        seed(y, broadcast(cast(share, node.type), node.shape));
      }
    }
  }

  constexpr void reverse() {
    for (NodeId id = end_ - 1; id >= first_; --id) {
      const Slot slot = slots_.data[id - first_];
      if (!slot.computed || slot.derivative == no_node) continue;
      const Value y{graph_, id};
      const Node node = y.node();
      for (int k = 0; k < max_arity && node.operands[k] != no_node; ++k) {
        if (node.operands[k] < first_ || !slots_.data[node.operands[k] - first_].active) continue;
        const Value x{graph_, node.operands[k]};
        const Value d{graph_, slot.derivative};
        const Value share = rules[node.op].derivative == Derivative::recorded
                                ? replay(y, k, d, true)
                                : rules[node.op].transpose(y, k, d);
        seed(x, cast(sum_to(share, x.shape_id()), x.type()));
      }
    }
  }

 private:
  struct Slot {
    bool active;    // its derivative may differ from zero
    bool computed;  // active through an operand, and so not one of the variables
    NodeId derivative;
  };

  /// A recorded rule is linear in its tangent. So sweeping over it applies it, or its transpose.
  static constexpr Value replay(Value y, int k, Value d, bool transposed) {
    if (k == 0) return d;
    const auto [tangent, result] = CustomRule::ends(y);
    const NodeId last = result.id > tangent.id ? result.id : tangent.id;
    Sweep sweep(y.graph, tangent.id, last + 1, &tangent.id, 1);
    sweep.seed(transposed ? result : tangent, d);
    if (transposed) {
      sweep.reverse();
    } else {
      sweep.forward();
    }
    return sweep.derivative(transposed ? tangent : result);
  }

  constexpr void mark_active() {
    for (NodeId id = first_; id < end_; ++id) {
      const Node& node = graph_->nodes.data[id];
      if (rules[node.op].derivative == Derivative::none || !is_floating(node.type)) continue;
      for (const NodeId operand : node.operands) {
        if (operand < first_ || !slots_.data[operand - first_].active) continue;
        slots_.data[id - first_].active = true;
        slots_.data[id - first_].computed = true;
        break;
      }
    }
  }

  Graph* graph_;
  NodeId first_;
  NodeId end_;
  Vector<Slot> slots_;
};

}  // namespace etch::detail::dsl
