// Drops dead nodes and aliases, and numbers the rest by a walk from the outputs.
//
// The numbering depends only on the graph's structure. Two compilers that evaluate a call's
// arguments in different orders, as nvcc's front end and its host compiler may, get the same plan.
#pragma once

#include <etch/dsl/rules.hpp>

namespace etch::detail::dsl {

class Pruned {
 public:
  Vector<Node> nodes{1};

  constexpr explicit Pruned(const Graph& graph) : graph_(graph), numbers_(graph.nodes.size) {}

  /// Keeps a node and all that it needs, and gives its new number.
  constexpr NodeId keep(NodeId root) {
    const Node* old = graph_.nodes.data;
    NodeId* numbers = numbers_.data;
    for (stack_.push(root); stack_.size > 0;) {
      const NodeId id = stack_.data[stack_.size - 1];
      if (numbers[id] != no_node) {
        --stack_.size;
        continue;
      }
      Node node = old[id];
      const int waiting = stack_.size;
      for (int k = kinds[node.op] == Kind::alias ? 0 : max_arity - 1; k >= 0; --k) {
        const NodeId operand = node.operands[k];
        if (operand == no_node) continue;
        node.operands[k] = numbers[operand];
        if (numbers[operand] == no_node) stack_.push(operand);
      }
      if (stack_.size > waiting) continue;
      --stack_.size;
      if (kinds[node.op] == Kind::alias) {
        numbers[id] = node.operands[0];
      } else {
        numbers[id] = nodes.size;
        nodes.push(node);
      }
    }
    return numbers[root];
  }

 private:
  const Graph& graph_;
  Vector<NodeId> numbers_;
  Vector<NodeId> stack_;
};

}  // namespace etch::detail::dsl
