// One pass of forward or reverse mode over some nodes. autodiff.hpp completes it.
#pragma once

#include <etch/dsl/transforms/rewriter.hpp>

namespace etch::detail::dsl {

class Sweep;

// Each takes a sweep across a call of a closed region, by sweeping over a copy of that.
constexpr void push_through_call(Sweep& sweep, Value call);
constexpr void pull_through_call(Sweep& sweep, Value call);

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
    if (total != no_node) derivative = rules[derivative.op()].add({graph_, total}, derivative);
    total = derivative.id;
  }

  [[nodiscard]] constexpr NodeId end() const { return end_; }

  /// Whether the node depends on a variable, through ops with derivatives.
  [[nodiscard]] constexpr bool is_active(Value node) const {
    return node.id >= first_ && node.id < end_ && slots_.data[node.id - first_].active;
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
      if (slots_.data[id - first_].call == no_node) continue;
      const Value y{graph_, id};
      const Value call{graph_, slots_.data[id - first_].call};
      const Rules& rule = rules[call.op()];
      if (rule.derivative == Derivative::region) apply_region(y, false);
      if (rule.derivative == Derivative::body) push_through_call(*this, y);
      if (rule.derivative >= Derivative::region) continue;
      Value x = call.operand(0);
      for (int k = 0; x.id != no_node; x = call.operand(++k)) {
        if (reaches(x)) add_tangent(y, rule.tangent(y, k, derivative(x)));
      }
    }
  }

  constexpr void reverse() {
    for (NodeId id = end_ - 1; id >= first_; --id) {
      const Slot& slot = slots_.data[id - first_];
      if (slot.call == no_node) continue;
      if (slot.derivative == no_node) {
        if (rules[graph_->nodes.data[id].op].derivative == Derivative::body)
          pull_through_call(*this, {graph_, id});
        continue;
      }
      const Value y{graph_, id};
      const Value call{graph_, slot.call};
      const Rules& rule = rules[call.op()];
      if (rule.derivative == Derivative::region) {
        apply_region(y, true);
        continue;
      }
      Value x = call.operand(0);
      for (int k = 0; x.id != no_node; x = call.operand(++k)) {
        if (x.id >= first_ && slots_.data[x.id - first_].active)
          add_cotangent(x, rule.transpose(y, k, {graph_, slot.derivative}));
      }
    }
  }

 private:
  struct Slot {
    bool active;  // its derivative may differ from zero
    /// If it is active through an operand: the node that has its operands and rules. That is
    /// itself, unless it is a further result of a call.
    NodeId call;
    NodeId derivative;
  };

  constexpr void add_tangent(Value y, Value share) {
    if (share.id != no_node) seed(y, broadcast(cast(share, y.type()), y.shape_id()));
  }

  constexpr void add_cotangent(Value x, Value share) {
    if (share.id == no_node) return;
    const Node wanted = graph_->nodes.data[x.id];
    if (graph_->nodes.data[share.id].shape != wanted.shape) share = sum_to(share, wanted.shape);
    if (graph_->nodes.data[share.id].type != wanted.type) share = cast(share, wanted.type);
    seed(x, share);
  }

  /// The region is linear in its tangents. So a sweep over a copy of it applies it, or its
  /// transpose, and zeros stay symbolic.
  constexpr void apply_region(Value y, bool transposed) {
    const Value region = y.operand(1);
    const int count = placeholder_count(region);
    const NodeId first = graph_->nodes.size;
    Vector<NodeId> arguments;
    arguments.push(y.id);
    for (int k = 1; k < count; ++k) {
      const Value x = y.operand(k + 1);
      arguments.push(variable(broadcast(number(x, 0), x.shape_id())).id);
    }
    Vector<NodeId> results;
    replay(region, arguments.data, results);
    const Value result{graph_, results.data[0]};
    Sweep inner(graph_, first, graph_->nodes.size, arguments.data + 1, count - 1);
    if (transposed) {
      seed(y.operand(0), derivative(y));
      inner.seed(result, derivative(y));
      inner.reverse();
    }
    for (int k = 1; k < count; ++k) {
      const Value x = y.operand(k + 1);
      const Value tangent{graph_, arguments.data[k]};
      if (transposed && inner.reaches(tangent)) seed(x, inner.derivative(tangent));
      if (!transposed && reaches(x)) inner.seed(tangent, derivative(x));
    }
    if (!transposed) {
      inner.forward();
      if (reaches(y.operand(0))) seed(y, derivative(y.operand(0)));
      if (inner.reaches(result)) seed(y, inner.derivative(result));
    }
  }

  constexpr void mark_active() {
    for (NodeId id = first_; id < end_; ++id) {
      const Node node = graph_->nodes.data[id];
      const NodeId call = kinds[node.op] == Kind::result ? node.operands[0] : id;
      if (rules[graph_->nodes.data[call].op].derivative == Derivative::none ||
          !is_floating(node.type)) {
        continue;
      }
      for (const NodeId* x = graph_->operands_of(graph_->nodes.data[call]); *x != no_node; ++x) {
        if (*x < first_ || !slots_.data[*x - first_].active) continue;
        slots_.data[id - first_] = {true, call, no_node};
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
