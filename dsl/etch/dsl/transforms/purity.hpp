// Tells whether the body of `scan` or `vmap` assigns something that it captures. A lambda's
// captures cannot be listed, so the body is traced twice, and must do the same both times.
#pragma once

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

class TwoTraces {
 public:
  /// Each trace begins with the same number of placeholders. The second ends with the graph.
  constexpr TwoTraces(const Graph& graph, NodeId first, NodeId second, int placeholders)
      : graph_(graph), first_(first), second_(second), hashes_(graph.nodes.size - first) {
    for (NodeId id = first; id < graph.nodes.size; ++id) {
      const int position = id - (id < second ? first : second);
      hashes_.data[id - first] =
          position < placeholders ? mix(1, position) : hash(graph.nodes.data[id]);
    }
  }

  /// Whether a value of each is computed in the same way.
  [[nodiscard]] constexpr bool agree(NodeId a, NodeId b) const { return hash_of(a) == hash_of(b); }

  /// Equal nodes are shared. So the second trace can have computed something from older values
  /// alone only if the first has changed those, as a draw does an `Rng`.
  [[nodiscard]] constexpr bool second_computes_anew() const {
    for (NodeId id = second_; id < graph_.nodes.size; ++id) {
      const Node node = graph_.nodes.data[id];
      const Kind kind = kinds[node.op];
      bool anew = kind == Kind::pointwise || kind == Kind::reduction || kind == Kind::kernel;
      for (const NodeId* x = graph_.operands_of(node); anew && *x != no_node; ++x)
        anew = *x < second_;
      if (anew && !rules[node.op].collective) return true;
    }
    return false;
  }

 private:
  static constexpr std::uint64_t mix(std::uint64_t hash, auto word) {
    hash = (hash ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
  }

  [[nodiscard]] constexpr std::uint64_t hash_of(NodeId id) const {
    return id < first_ ? mix(2, id) : hashes_.data[id - first_];
  }

  /// What a checkpoint inside reads from outside differs between the traces. So aliases and tokens
  /// do not count, and nor do the operands of a loop.
  [[nodiscard]] constexpr std::uint64_t hash(Node node) const {
    const Kind kind = kinds[node.op];
    if (kind == Kind::alias || (kind == Kind::view && node.operands[1] != no_node))
      return hash_of(node.operands[0]);
    std::uint64_t result = mix(mix(mix(3, node.op), node.type), node.shape);
    if (kind == Kind::loop_result) return result;
    result = mix(result, node.attribute);
    for (const NodeId* x = graph_.operands_of(node); *x != no_node; ++x)
      result = mix(result, hash_of(*x));
    return result;
  }

  const Graph& graph_;
  NodeId first_;
  NodeId second_;
  Vector<std::uint64_t> hashes_;
};

}  // namespace etch::detail::dsl
