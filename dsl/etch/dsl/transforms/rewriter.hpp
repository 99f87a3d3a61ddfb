// Makes a new node for each one that some values need, as all transforms of regions do.
#pragma once

#include <etch/dsl/graph/region.hpp>
#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

class Rewriter {
 public:
  Graph* graph;
  NodeId first;
  NodeId end;
  /// If so, an alias becomes what its first operand does.
  bool drops_aliases = false;

  /// For the nodes from `from` up to `to`.
  constexpr Rewriter(Graph* target, NodeId from, NodeId to)
      : graph(target), first(from), end(to), made_(to - from) {}

  constexpr void set(NodeId old, NodeId made) { made_.data[old - first] = made; }

  /// `no_node` if nothing has needed the node yet.
  [[nodiscard]] constexpr NodeId made_for(NodeId old) const { return made_.data[old - first]; }

  /// What `root` becomes. `stand_in(id)` may answer for a node, and must for one before `first`.
  /// Otherwise `make(node, operands)` gets what the node's operands have become.
  ///
  /// The order of the calls depends on the graph's structure alone.
  template <class StandIn, class Make>
  constexpr NodeId rewrite(NodeId root, const StandIn& stand_in, const Make& make) {
    const auto known = [&](NodeId id) -> NodeId {
      if (id < first) return stand_in(id);
      if (made_for(id) == no_node) set(id, stand_in(id));
      return made_for(id);
    };
    Vector<NodeId> path;
    Vector<NodeId> operands;
    if (known(root) == no_node) path.push(root);
    while (path.size > 0) {
      const Value node{graph, path.data[path.size - 1]};
      const bool dropped = drops_aliases && kinds[node.op()] == Kind::alias;
      const int depth = path.size;
      operands.size = 0;
      for (int k = 0; path.size == depth && node.operand(k).id != no_node && (!dropped || k == 0);
           ++k) {
        operands.push(known(node.operand(k).id));
        if (operands.data[k] == no_node) path.push(node.operand(k).id);
      }
      if (path.size > depth) continue;
      --path.size;
      if (made_for(node.id) != no_node) continue;  // it has come with its call
      set(node.id, dropped ? operands.data[0] : make(node, operands));
      operands.size = 0;
      operands.push(made_for(node.id));
      for (NodeId next = node.id + 1; kinds[node.op()] == Kind::kernel && next < end &&
                                      kinds[graph->nodes.data[next].op] == Kind::result;
           ++next) {
        set(next, make(Value{graph, next}, operands));
      }
    }
    return known(root);
  }

 private:
  Vector<NodeId> made_;
};

/// A node on other operands. A placeholder is that of a region inside, which is copied too.
constexpr NodeId copy_node(Value node, const Vector<NodeId>& operands) {
  if (kinds[node.op()] == Kind::placeholder) return node.graph->add_unique(node.node());
  for (int k = 0; k < operands.size; ++k) {
    if (operands.data[k] != node.operand(k).id)
      return node.graph->add_call(node.node(), operands.data, operands.size);
  }
  return node.id;
}

/// Copies of a region's nodes, with arguments in place of its placeholders.
class Replay : public Rewriter {
 public:
  constexpr Replay(Value region, const NodeId* arguments)
      : Rewriter(region.graph, first_node_of(region), region.id) {
    for (int k = 0; k < placeholder_count(region); ++k) set(region.operand(k).id, arguments[k]);
  }

  constexpr Value operator()(NodeId inner) {
    const NodeId begin = first;
    return {graph,
            rewrite(inner, [begin](NodeId id) { return id < begin ? id : no_node; }, copy_node)};
  }
};

/// Adds a copy of a region's body to the graph, and appends the copy's results to `results`.
constexpr void replay(Value region, const NodeId* arguments, Vector<NodeId>& results) {
  Replay copy(region, arguments);
  for (int k = placeholder_count(region); region.operand(k).id != no_node; ++k)
    results.push(copy(region.operand(k).id).id);
}

constexpr Value placeholder_like(Value x) { return placeholder(x.graph, x.type(), x.shape_id()); }

/// A placeholder for one position of the first axis.
constexpr Value placeholder_for_row(Value x) {
  return placeholder(x.graph, x.type(), x.intern(reduced_shape(x.shape(), 1, false)));
}

}  // namespace etch::detail::dsl
