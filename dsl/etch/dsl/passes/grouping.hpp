// The first pass of fusion: gathers pointwise nodes into groups, each of which becomes one loop.
//
// It walks backwards. A group runs at the position of its last node, which may be a reduction. A
// pointwise node joins the first group that reads it, if that reads it element for element: as it
// is, or through a reshape that only splits or joins axes. Every other reader then runs later, so
// there is no cycle.
//
// Shifting or scaling an array that is in memory anyway costs less than storing the result, and so
// does widening one. Such a node joins no group: each one that reads it computes it again.
#pragma once

#include <etch/dsl/passes/instruction.hpp>
#include <etch/dsl/passes/spaces.hpp>
#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

using GroupId = int;

inline constexpr GroupId no_group = 0;

/// What fusion knows of a node.
struct Place {
  GroupId group;
  NodeId next;    // the next member of its group
  NodeId source;  // of a reshape: the node whose elements it has, which is no reshape
  int repeats;    // if not 0, its readers compute it, with this many instructions
  int readers;
  bool frozen;     // it depends on frozen arguments alone
  bool in_memory;  // some reader needs it as an array, whichever groups there are
  bool stored;     // something outside its group reads it
  bool assigned;   // it is an argument's new value

  NodeId first_use;  // the position of the first step that reads it
  bool indirect;     // that step reads it through other strides
  bool shared;       // a later step reads it too
  int last_read;     // its latest entry in `Grouping::reads`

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

class Grouping {
 public:
  Vector<Place> places;
  Vector<Group> groups{1};
  Vector<Read> reads{1};
  /// The nodes of the kernels and the last nodes of the groups, from the last to the first.
  Vector<NodeId> steps;

  /// It points each reshape at its source.
  constexpr Grouping(Nodes& graph, Spaces& spaces)
      : places(graph.nodes.size),
        graph_(graph),
        spaces_(spaces),
        nodes_(graph.nodes.data),
        end_(graph.nodes.size) {
    count_readers();
  }

  constexpr void mark_output(NodeId id, bool assigned) {
    if (id == no_node) return;
    Place& place = places.data[places.data[id].source == no_node ? id : places.data[id].source];
    place.first_use = end_;
    place.indirect = place.in_memory = place.stored = true;
    place.assigned = place.assigned || assigned;
  }

  /// Once the outputs and the frozen nodes are marked.
  constexpr void run() {
    for (int k = 0; k < cheap_.size; ++k) choose_repeats(cheap_.data[k]);
    for (NodeId id = end_ - 1; id > no_node; --id) {
      const Kind kind = kinds[nodes_[id].op];
      const Place& place = places.data[id];
      if (kind == Kind::pointwise) {
        if (place.repeats == 0) add_pointwise(id);
      } else if (kind == Kind::reduction) {
        add_reduction(id);
      } else if (kind == Kind::kernel) {
        steps.push(id);
        read_arrays(id, id);
      } else if (kind == Kind::view && place.source == no_node) {
        read_arrays(id, place.first_use);
      }
    }
  }

 private:
  static constexpr int most_repeats = 3;

  constexpr void count_readers() {
    Place* all = places.data;
    for (NodeId id = 1; id < end_; ++id) {
      Node& node = nodes_[id];
      if (node.operands[0] == no_node) continue;
      const Rules& rule = rules[node.op];
      if (rule.only_regroups) {
        if (all[node.operands[0]].source != no_node)
          node.operands[0] = all[node.operands[0]].source;
        all[id].source = node.operands[0];
      }
      if (rule.cheap != Cheap::never) cheap_.push(id);
      const Kind kind = kinds[node.op];
      const NodeId* operand = node.operands[max_arity] == 0 ? node.operands : graph_.lists.data + node.operands[max_arity];
      for (; *operand != no_node; ++operand) {
        ++all[*operand].readers;
        if (kind == Kind::pointwise ? nodes_[*operand].shape != node.shape
                                    : kind != Kind::reduction) {
          all[*operand].in_memory = true;
        }
      }
    }
  }

  constexpr void choose_repeats(NodeId id) {
    Place& place = places.data[id];
    if (place.in_memory || place.frozen) return;
    const Node& node = nodes_[id];
    NodeId whole = node.operands[0];
    if (rules[node.op].cheap == Cheap::if_it_widens) {
      if (place.readers < 2 || node.shape == empty_list ||
          size_of(node.type) <= size_of(nodes_[whole].type)) {
        return;
      }
    } else {
      const bool first_is_whole = nodes_[whole].shape == node.shape;
      if (first_is_whole == (nodes_[node.operands[1]].shape == node.shape)) return;
      if (!first_is_whole) whole = node.operands[1];
      if (places.data[whole].readers < 2 && places.data[whole].repeats == 0) return;
    }
    if (places.data[whole].repeats < most_repeats) place.repeats = places.data[whole].repeats + 1;
  }

  constexpr void note_use(NodeId id, NodeId position, bool indirect) {
    Place& place = places.data[places.data[id].source == no_node ? id : places.data[id].source];
    if (position == place.first_use) {
      if (indirect) place.indirect = true;
      return;
    }
    if (place.first_use != no_node) place.shared = true;
    if (place.first_use == no_node || position < place.first_use) {
      place.first_use = position;
      place.indirect = indirect;
    }
  }

  constexpr void read_arrays(NodeId id, NodeId position) {
    for (const NodeId* operand = graph_.operands_of(nodes_[id]); *operand != no_node; ++operand)
      note_use(*operand, position, true);
  }

  constexpr void read_operands(const Node& node, ListId frame, GroupId number) {
    Group& group = groups.data[number];
    for (const NodeId* operand = node.operands; *operand != no_node; ++operand) {
      Place& place = places.data[*operand];
      if (place.repeats > 0) {
        ++group.instructions;
        read_operands(nodes_[*operand], frame, number);
        continue;
      }
      const Read& last = reads.data[place.last_read];
      if (last.group == number && last.frame == frame) continue;
      place.last_read = reads.size;
      reads.push({*operand, frame, number, group.first_read});
      group.first_read = place.last_read;
      ++group.operands;
      note_use(*operand, group.position, false);
    }
  }

  /// Whether the group can take the node. If so, its space is split as finely as the node's shape.
  constexpr bool admit(Group& group, const Node& node, const Place& place) {
    const int repeats = places.data[node.operands[0]].repeats +
                        places.data[node.operands[1]].repeats +
                        places.data[node.operands[2]].repeats;  // each takes one more operand
    if (group.instructions + repeats >= max_group_members ||
        group.operands + max_arity + repeats >= max_group_operands || group.frozen != place.frozen) {
      return false;
    }
    if (node.shape == group.space) return true;
    const ListId space = spaces_.of(node.shape);
    AxisSet unused = 0;
    if (space == group.space || spaces_.splits(space, group.space, unused)) return true;
    if (!spaces_.splits(group.space, space, group.axes)) return false;
    group.space = space;
    return true;
  }

  constexpr GroupId start_group(NodeId id, ListId space, AxisSet axes) {
    Place& place = places.data[id];
    place.group = groups.size;
    groups.push({id, id, id, space, axes, 0, axes == 0 ? 0 : 1, 1, 1, place.frozen, place.assigned,
                 no_group, no_group, 0, 0, 0, false});
    steps.push(id);
    return place.group;
  }

  constexpr void add_pointwise(NodeId id) {
    const Node& node = nodes_[id];
    Place& place = places.data[id];
    GroupId number = place.indirect ? no_group : places.data[place.first_use].group;
    if (number != no_group && admit(groups.data[number], node, place)) {
      Group& group = groups.data[number];
      place.group = number;
      place.next = group.first;
      group.first = id;
      ++group.instructions;
      if (!place.shared) --group.operands;  // it is no longer loaded, and need not be stored
      if (place.assigned) group.assigns = true;
    } else {
      number = start_group(id, spaces_.of(node.shape), 0);
    }
    read_operands(node, node.shape, number);
  }

  constexpr void add_reduction(NodeId id) {
    const Node& node = nodes_[id];
    const ListId frame = nodes_[node.operands[0]].shape;
    read_operands(node, frame,
                  start_group(id, spaces_.of(frame), spaces_.stretched(node.shape, frame)));
  }

  const Nodes& graph_;
  Spaces& spaces_;
  Node* nodes_;
  NodeId end_;
  Vector<NodeId> cheap_;
};

}  // namespace etch::detail::dsl
