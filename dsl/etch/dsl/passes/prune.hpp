// Drops dead nodes and aliases, numbers the rest by a walk from the outputs, and counts their
// readers.
//
// The numbering depends only on the graph's structure. Two compilers that evaluate a call's
// arguments in different orders then get the same plan. That matters where both read one file.
#pragma once

#include <etch/dsl/graph/function.hpp>
#include <etch/dsl/passes/fusion.hpp>
#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::advice {

// Not constexpr, so a call stops the tracing, and the compiler's message quotes it.
inline void the_body_of_scan_vmap_or_a_derivative_rule_assigns_a_capture_so_return_the_value() {}
}  // namespace etch::detail::advice

namespace etch::detail::dsl {

class Pruning {
 public:
  constexpr Pruning(const Graph& graph, Fusion& fusion) : graph_(graph), f_(fusion) {
    for (NodeId id = 0, end = graph.nodes.size; id < end; ++id) numbers_.data[id] = no_node;
  }

  /// The inputs come first. In a loop's body, any node may be one.
  constexpr void keep_as_input(NodeId id) {
    const Node node = graph_.nodes.data[id];
    add(id, Function::input_node(node.type, node.shape, f_.nodes.size - 1), Kind::input);
  }

  /// Keeps a node and all that it needs, and gives its new number.
  constexpr NodeId keep(NodeId root) {
    path_.data[0] = root;
    for (int depth = numbers_.data[root] == no_node ? 0 : -1; depth >= 0;) {
      const NodeId id = path_.data[depth];
      const Node node = graph_.nodes.data[id];
      const Kind kind = kinds[node.op];
      const NodeId a = numbers_.data[node.operands[0]];
      NodeId missing = no_node;
      if (a == no_node) {
        missing = node.operands[0];
      } else if (kind == Kind::alias) {
        numbers_.data[id] = a;
        --depth;
        continue;
      } else if (numbers_.data[node.operands[1]] == no_node) {
        missing = node.operands[1];
      } else if (numbers_.data[node.operands[2]] == no_node) {
        missing = node.operands[2];
      } else if (node.operands[max_arity] != 0) {
        missing = first_missing(node);
      }
      if (missing != no_node) {
        path_.data[++depth] = missing;
        continue;
      }
      --depth;
      if (kind == Kind::result) continue;  // it has come with its call
      add(id, node, kind);
      for (NodeId next = id + 1; kind == Kind::kernel && next < graph_.nodes.size &&
                                 kinds[graph_.nodes.data[next].op] == Kind::result;
           ++next) {
        add(next, graph_.nodes.data[next], Kind::result);
      }
    }
    return numbers_.data[root];
  }

 private:
  [[nodiscard]] constexpr NodeId first_missing(const Node& node) const {
    const NodeId* operand = graph_.operands_of(node);
    while (numbers_.data[*operand] != no_node) ++operand;
    return *operand;
  }

  constexpr void add(NodeId old, Node node, Kind kind) {
    if (kind == Kind::placeholder)
      advice::the_body_of_scan_vmap_or_a_derivative_rule_assigns_a_capture_so_return_the_value();
    const NodeId id = numbers_.data[old] = f_.nodes.size++;
    NodeId source = id;
    for (int k = 0; k < max_arity && node.operands[k] != no_node; ++k) {
      NodeId operand = numbers_.data[node.operands[k]];
      if (kind == Kind::view && rules[node.op].only_regroups)
        source = operand = f_.places.data[operand].source;
      node.operands[k] = operand;
      ++f_.places.data[operand].readers;
      if (kind == Kind::pointwise ? f_.nodes.data[operand].shape != node.shape
                                  : kind != Kind::reduction) {
        f_.places.data[operand].in_memory = true;
      }
    }
    if (node.operands[max_arity] != 0) node.operands[max_arity] = add_list(old);
    if (kind == Kind::pointwise && rules[node.op].cheap != Cheap::never)
      f_.cheap.data[f_.cheap.size++] = id;
    f_.nodes.data[id] = node;
    f_.places.data[id] = {};
    f_.places.data[id].source = source;
    f_.places.data[id].kind = kind;
  }

  constexpr int add_list(NodeId old) {
    const int start = f_.lists.size;
    for (const NodeId* x = graph_.operands_of(graph_.nodes.data[old]); *x != no_node; ++x) {
      f_.lists.push(numbers_.data[*x]);
      f_.places.data[numbers_.data[*x]].in_memory = true;
    }
    f_.lists.push(no_node);
    return start;
  }

  const Graph& graph_;
  Fusion& f_;
  Table<NodeId, max_nodes> numbers_;
  Table<NodeId, max_nodes> path_;  // from the root
};

}  // namespace etch::detail::dsl
