// Drops dead nodes and aliases, and numbers the rest by a walk from the outputs.
//
// The numbering depends only on the graph's structure. Two compilers that evaluate a call's
// arguments in different orders, as nvcc's front end and its host compiler may, get the same plan.
#pragma once

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::advice {

// Not constexpr, so a call stops the tracing, and the compiler's message quotes it.
inline void a_value_that_a_derivative_rule_computed_is_used_outside_it() {}
}  // namespace etch::detail::advice

namespace etch::detail::dsl {

class Pruned : public Nodes {
 public:
  constexpr explicit Pruned(const Graph& graph) : graph_(graph), numbers_(graph.nodes.size) {
    nodes.reserve(graph.nodes.size);
    stack_.reserve(graph.nodes.size);
  }

  /// Keeps a node and all that it needs, and gives its new number.
  constexpr NodeId keep(NodeId root) {
    const Node* old = graph_.nodes.data;
    NodeId* numbers = numbers_.data;
    NodeId* stack = stack_.data;
    if (numbers[root] != no_node) return numbers[root];
    stack[0] = root;
    for (int depth = 0; depth >= 0;) {
      const NodeId id = stack[depth];
      const Node& node = old[id];
      const Kind kind = kinds[node.op];
      const NodeId* operand = node.operands[max_arity] == 0 ? node.operands : graph_.lists.data + node.operands[max_arity];
      if (kind == Kind::alias && numbers[*operand] != no_node) {
        numbers[id] = numbers[*operand];
        --depth;
        continue;
      }
      while (numbers[*operand] != no_node) ++operand;
      if (*operand != no_node) {
        stack[++depth] = *operand;
        continue;
      }
      --depth;
      if (kind == Kind::result) continue;  // it has come with its call
      if (kind == Kind::placeholder)
        advice::a_value_that_a_derivative_rule_computed_is_used_outside_it();
      NodeId next = id;
      do {
        const Node& from = old[next];
        numbers[next] = nodes.size;
        nodes.data[nodes.size++] = {
            from.op,
            from.type,
            from.shape,
            from.attribute,
            {numbers[from.operands[0]], numbers[from.operands[1]], numbers[from.operands[2]],
 from.operands[max_arity] == 0 ? 0 : keep_list(from)}};
      } while (kind == Kind::kernel && ++next < graph_.nodes.size &&
               kinds[old[next].op] == Kind::result);
    }
    return numbers[root];
  }

 private:
  constexpr int keep_list(const Node& node) {
    const int start = lists.size;
    for (const NodeId* operand = graph_.operands_of(node); *operand != no_node; ++operand)
      lists.push(numbers_.data[*operand]);
    lists.push(no_node);
    return start;
  }

  const Graph& graph_;
  Vector<NodeId> numbers_;
  Vector<NodeId> stack_;  // a path from the root
};

}  // namespace etch::detail::dsl
