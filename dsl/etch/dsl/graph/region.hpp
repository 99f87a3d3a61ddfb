// A region is a function inside a graph: placeholders for its arguments, then the nodes of its
// body, and last a node whose operands are the placeholders and the results.
//
// Its body is just the nodes in between that depend on a placeholder. Those are shared with no node
// outside, since placeholders are unique. Any other node is an ordinary value, wherever it was
// made, and the body may read it.
//
// A closed region reads only its placeholders and constants. No node has it as an operand: a call
// names it in its parameters, and so copies of that call share it.
#pragma once

#include <etch/dsl/graph/graph.hpp>

namespace etch::detail::dsl {

/// An argument of the region that is being traced. There must be one before the body begins.
constexpr Value placeholder(Graph* graph, DType type, ListId shape) {
  return {graph, graph->add_unique({opcode<Placeholder>, type, shape, 0, {}})};
}

/// `ends` lists the placeholders, and then the results.
constexpr Value close_region(Graph* graph, const Vector<NodeId>& ends, int placeholders) {
  const Node region{opcode<Region>, DType::boolean, empty_list, placeholders, {}};
  return {graph, graph->add_call(region, ends.data, ends.size)};
}

constexpr int placeholder_count(Value region) { return static_cast<int>(region.attribute()); }

/// No node of a region's body comes before this one.
constexpr NodeId first_node_of(Value region) {
  NodeId first = region.id;
  for (int k = 0; k < placeholder_count(region); ++k)
    first = region.operand(k).id < first ? region.operand(k).id : first;
  return first;
}

}  // namespace etch::detail::dsl
