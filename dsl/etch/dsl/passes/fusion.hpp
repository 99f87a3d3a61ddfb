// What the passes share: the live nodes, and what they find out about them.
#pragma once

#include <etch/dsl/passes/spaces.hpp>
#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

using GroupId = int;

inline constexpr GroupId no_group = 0;

/// What is known of a node.
struct Place {
  NodeId source;  // itself; or for a reshape, the node whose elements it has, which is no reshape
  Kind kind;
  int readers;
  bool in_memory;  // some reader needs it as an array, whichever groups there are
  bool frozen;     // it depends on frozen arguments alone
  bool assigned;   // it is an argument's new value
  int repeats;     // if not 0, its readers compute it, with this many instructions

  NodeId first_use;  // the position of the first step that reads it
  bool indirect;     // that step reads it through other strides
  bool shared;       // a later step reads it too
  int last_read;     // its latest entry in `Fusion::reads`

  GroupId group;
  NodeId next;          // the next member of its group
  bool stored;          // something outside its group reads it
  int depth;            // of a kernel's node; see merging.hpp
  GroupId last_reader;  // the latest group that read it element for element
};

/// A group's use of a node, which it broadcasts to `frame`.
struct Read {
  NodeId node;
  ListId frame;
  GroupId group;
  int next;  // of the same group
};

/// Nodes that one loop computes.
struct Group {
  NodeId position;
  NodeId first;  // its members, in order
  NodeId last;
  ListId space;
  AxisSet axes;  // those that it reduces
  int first_read;
  int reductions;
  int instructions;  // these two are upper bounds
  int operands;
  bool frozen;
  bool assigns;

  // merging.hpp sets the rest.
  GroupId kernel;  // its first stage, which has the kernel's own facts; none once it is merged
  GroupId next_stage;
  int stage;
  int depth;
  int kernel_operands;
  bool has_reader;
};

/// Item 0 of each table stands for none.
struct Fusion {
  Spaces spaces;
  Table<Node, max_nodes> nodes;
  Vector<NodeId> lists{1};  // as in `Graph`
  Table<Place, max_nodes> places;
  Table<Group, max_nodes> groups;
  Table<Read, 4 * max_nodes> reads;
  /// The pointwise nodes that may be worth computing again.
  Table<NodeId, max_nodes> cheap;
  /// The nodes of the kernels and the last nodes of the groups, from the last to the first.
  Table<NodeId, max_nodes> steps;

  constexpr explicit Fusion(WordPool& pool) : spaces(pool) {
    nodes.data[nodes.size++] = {};
    places.data[0] = {};
    groups.data[groups.size++] = {};
    reads.data[reads.size++] = {};
  }

  /// `no_node` for the one after the last.
  [[nodiscard]] constexpr NodeId operand(NodeId id, int k) const {
    const int list = nodes.data[id].operands[max_arity];
    return list == 0 ? nodes.data[id].operands[k] : lists.data[list + k];
  }
};

}  // namespace etch::detail::dsl
