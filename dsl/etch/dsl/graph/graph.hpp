// The program: nodes in order of creation, with equal ones shared.
#pragma once

#include <etch/dsl/graph/algebra.hpp>
#include <etch/dsl/graph/opcodes.hpp>
#include <etch/dsl/graph/table.hpp>
#include <etch/dsl/graph/word_pool.hpp>
#include <etch/kernels/dtype.hpp>

#ifndef ETCH_MAX_NODES
#define ETCH_MAX_NODES 50000
#endif

namespace etch::detail::advice {

// Not constexpr, so a call stops the tracing, and the compiler's message quotes it.
// NOLINTNEXTLINE(readability-identifier-naming)
inline void the_graph_is_too_large_so_raise_the_cmake_variable_ETCH_MAX_NODES() {}
}  // namespace etch::detail::advice

namespace etch::detail::dsl {

using NodeId = int;

/// The most nodes in one graph, dead ones included. The compilers' own limits are set to hold this
/// many.
inline constexpr int max_nodes = ETCH_MAX_NODES;

/// Node 0 stands for a missing operand, and for a derivative that is zero.
inline constexpr NodeId no_node = 0;

/// The most operands that a node holds itself. Only a call can have more.
inline constexpr int max_arity = 3;

struct Node {
  Opcode op;
  DType type;
  ListId shape;
  Index attribute;  // its parameters; see parameters.hpp
  /// The first operands, and then `no_node`. If there are more, the last of these is instead where
  /// `Graph::lists` has them all.
  NodeId operands[max_arity + 1];
};

/// Something of the tracer's that must last as long as the graph.
struct Attachment {
  Attachment* next;
};

class Graph {
 public:
  Table<Node, max_nodes> nodes;  // each after its operands
  Vector<NodeId> lists{1};
  WordPool pool;
  Algebra extents;
  Vector<Index> requirements;  // pairs of a name and the size that it must have
  Vector<Index> nonempty;      // shapes of one run-time extent that must not be 0
  Vector<Index> spellings;     // a name, then its text with a closing 0; for messages
  Attachment* attachments = nullptr;
  int attachment_count = 0;
  /// Where the program asked for a run-time extent as a C++ number, which no trace can give.
  const char* extent_read_in = nullptr;
  int extent_read_at = 0;
  bool has_loops = false;
  bool has_16_bits = false;
  DType autocast = DType::f32;  // what the products that are being added store their values as
  int open_transforms = 0;      // those that may yet differentiate what is being added

  constexpr Graph() { add_unique({}); }
  constexpr Graph(Index* buffer, int capacity) : pool(buffer, capacity) { add_unique({}); }

  /// They end in `no_node`, and are valid until a node is added.
  [[nodiscard]] constexpr const NodeId* operands_of(const Node& node) const {
    return node.operands[max_arity] == 0 ? node.operands : lists.data + node.operands[max_arity];
  }

  /// The node with these contents. A duplicate has the same operands, so each node is filed under
  /// one of them and only that short list is searched: cheaper than hashing, when constant
  /// evaluated.
  constexpr NodeId add(Node node) {
    // The newer operand has had less time to gather readers.
    const NodeId key = node.operands[0] > node.operands[1] ? node.operands[0] : node.operands[1];
    const int bucket =
        key == no_node ? static_cast<int>(static_cast<std::uint64_t>(node.attribute) % sources) : 0;
    const NodeId newest = key == no_node ? newest_source_[bucket] : links_.data[key].newest;
    for (NodeId id = newest; id != no_node; id = links_.data[id].next) {
      if (nodes.data[id].op != node.op || nodes.data[id].attribute != node.attribute) continue;
      const Node other = nodes.data[id];
      if (other.operands[0] == node.operands[0] && other.operands[1] == node.operands[1] &&
          other.operands[2] == node.operands[2] && other.shape == node.shape &&
          other.type == node.type) {
        return id;
      }
    }
    const NodeId id = nodes.size++;
    if (id == max_nodes)
      advice::the_graph_is_too_large_so_raise_the_cmake_variable_ETCH_MAX_NODES();
    nodes.data[id] = node;
    links_.data[id] = {no_node, newest};
    if (key == no_node) {
      newest_source_[bucket] = id;
    } else {
      links_.data[key].newest = id;
    }
    return id;
  }

  /// `node` with these operands. If they are more than a node holds, it is not shared.
  constexpr NodeId add_call(Node node, const NodeId* operands, int count) {
    for (int k = 0; k <= max_arity; ++k) node.operands[k] = k < count ? operands[k] : no_node;
    if (count <= max_arity) return add(node);
    node.operands[max_arity] = lists.size;
    for (int k = 0; k <= count; ++k) lists.push(k < count ? operands[k] : no_node);
    return add_unique(node);
  }

  /// A node that is shared with no other.
  constexpr NodeId add_unique(const Node& node) {
    const NodeId id = nodes.size++;
    if (id == max_nodes)
      advice::the_graph_is_too_large_so_raise_the_cmake_variable_ETCH_MAX_NODES();
    nodes.data[id] = node;
    links_.data[id] = {};
    return id;
  }

  constexpr void require(NameId name, Index size) {
    requirements.push(name);
    requirements.push(size);
  }

  constexpr void require_elements(const Dim& dim) {
    if (!dim.is_static()) nonempty.push(pool.intern({1, {dim}}));
  }

  constexpr void spell(NameId name, const auto* text) {
    for (int i = 0; i < spelled_.size; ++i) {
      if (spelled_.data[i] == name) return;
    }
    spelled_.push(name);
    spellings.push(name);
    for (; *text != 0; ++text) spellings.push(*text);
    spellings.push(0);
  }

 private:
  struct Link {
    NodeId newest;  // of the nodes filed under this one
    NodeId next;    // in the list that this one is filed in
  };

  static constexpr int sources = 31;

  Table<Link, max_nodes> links_;
  NodeId newest_source_[sources] = {};  // nodes without operands are filed by their attribute
  Vector<NameId> spelled_;
};

/// A node of a graph. Rules and formulas are ordinary arithmetic on these.
struct Value {
  Graph* graph;
  NodeId id;

  [[nodiscard]] constexpr const Node& node() const { return graph->nodes.data[id]; }
  [[nodiscard]] constexpr DType type() const { return graph->nodes.data[id].type; }
  [[nodiscard]] constexpr ListId shape_id() const { return graph->nodes.data[id].shape; }
  [[nodiscard]] constexpr Index attribute() const { return graph->nodes.data[id].attribute; }
  [[nodiscard]] constexpr Opcode op() const { return graph->nodes.data[id].op; }
  /// `no_node` for the one after the last.
  [[nodiscard]] constexpr Value operand(int k) const {
    const int list = graph->nodes.data[id].operands[max_arity];
    return {graph, list == 0 ? graph->nodes.data[id].operands[k] : graph->lists.data[list + k]};
  }
  [[nodiscard]] constexpr Shape shape() const {
    return read_shape(graph->pool.words.data, shape_id());
  }
  [[nodiscard]] constexpr int rank() const {
    return static_cast<int>(graph->pool.words.data[shape_id()] / 3);
  }
  [[nodiscard]] constexpr ListId intern(const Shape& shape) const {
    return graph->pool.intern(shape);
  }
};

/// A node with the element type of its first operand.
constexpr Value emit(Opcode op, ListId shape, Index attribute, Value a, Value b = {}) {
  return {a.graph,
          a.graph->add({op, a.graph->nodes.data[a.id].type, shape, attribute, {a.id, b.id}})};
}

}  // namespace etch::detail::dsl
