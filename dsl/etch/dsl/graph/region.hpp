// A region is a function inside a graph: placeholders for its arguments, then the nodes of its
// body, and last a node whose operands are the placeholders and the results.
//
// Its body is just the nodes in between that depend on a placeholder. Those are shared with no node
// outside, since placeholders are unique. Any other node is an ordinary value, wherever it was
// made, and the body may read it.
#pragma once

#include <etch/dsl/graph/graph.hpp>

namespace etch::detail::dsl {

/// An argument of the region that is being traced. There must be one before the body begins.
constexpr Value placeholder(Graph* graph, DType type, ListId shape) {
  return {graph, graph->add_unique({opcode<Placeholder>, type, shape, 0, {}})};
}

/// `ends` lists the placeholders, oldest first, and then the results.
constexpr Value close_region(Graph* graph, const Vector<NodeId>& ends, int placeholders) {
  const Node region{opcode<Region>, DType::boolean, empty_list, placeholders, {}};
  return {graph, graph->add_call(region, ends.data, ends.size)};
}

constexpr int placeholder_count(Value region) { return static_cast<int>(region.attribute()); }

/// Adds a copy of a region's body to the graph, with `arguments` in place of its placeholders, and
/// appends the copy's results to `results`.
constexpr void replay(Value region, const NodeId* arguments, Vector<NodeId>& results) {
  Graph& graph = *region.graph;
  const int count = placeholder_count(region);
  const NodeId first = region.operand(0).id;
  const Opcode placeholder_op = region.operand(0).op();
  Vector<NodeId> copies(region.id - first);  // no_node where a node is not of the body
  for (int k = 0; k < count; ++k) copies.data[region.operand(k).id - first] = arguments[k];
  const auto copy_of = [&](NodeId id) {
    return id >= first && copies.data[id - first] != no_node ? copies.data[id - first] : id;
  };

  Vector<NodeId> operands;
  for (NodeId id = first; id < region.id; ++id) {
    if (copies.data[id - first] != no_node) continue;
    const Node node = graph.nodes.data[id];
    if (node.op == placeholder_op) {  // of a region inside this one, which is copied with it
      copies.data[id - first] = graph.add_unique(node);
      continue;
    }
    bool changed = false;
    operands.size = 0;
    for (const NodeId* operand = graph.operands_of(node); *operand != no_node; ++operand) {
      operands.push(copy_of(*operand));
      changed = changed || operands.data[operands.size - 1] != *operand;
    }
    if (changed) copies.data[id - first] = graph.add_call(node, operands.data, operands.size);
  }
  for (int k = count; region.operand(k).id != no_node; ++k)
    results.push(copy_of(region.operand(k).id));
}

}  // namespace etch::detail::dsl
