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

#include <etch/dsl/passes/fusion.hpp>
#include <etch/dsl/passes/instruction.hpp>
#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

class Grouping {
 public:
  constexpr explicit Grouping(Fusion& fusion) : f_(fusion) {}

  constexpr void mark_output(NodeId id, bool assigned) {
    if (id == no_node) return;
    Place& place = f_.places.data[f_.places.data[id].source];
    place.first_use = f_.nodes.size;
    place.indirect = place.in_memory = place.stored = true;
    place.assigned = place.assigned || assigned;
  }

  /// Once the outputs and the frozen nodes are marked.
  constexpr void run() {
    for (int k = 0, count = f_.cheap.size; k < count; ++k) {
      const NodeId id = f_.cheap.data[k];
      if (!f_.places.data[id].in_memory && !f_.places.data[id].frozen) choose_repeats(id);
    }
    for (NodeId id = f_.nodes.size - 1; id > no_node; --id) {
      const Kind kind = f_.places.data[id].kind;
      if (kind == Kind::pointwise) {
        if (f_.places.data[id].repeats == 0) add_pointwise(id);
      } else if (kind == Kind::view) {
        if (f_.places.data[id].source == id) read_arrays(id, f_.places.data[id].first_use);
      } else if (kind == Kind::reduction) {
        add_reduction(id);
      } else if (kind == Kind::kernel) {
        f_.steps.data[f_.steps.size++] = id;
        read_arrays(id, id);
      }
    }
  }

 private:
  static constexpr int most_repeats = 3;

  constexpr void choose_repeats(NodeId id) {
    const Node node = f_.nodes.data[id];
    NodeId whole = node.operands[0];
    if (rules[node.op].cheap == Cheap::if_it_widens) {
      if (f_.places.data[id].readers < 2 || node.shape == empty_list ||
          size_of(node.type) <= size_of(f_.nodes.data[whole].type)) {
        return;
      }
    } else {
      const bool first_is_whole = f_.nodes.data[whole].shape == node.shape;
      if (first_is_whole == (f_.nodes.data[node.operands[1]].shape == node.shape)) return;
      if (!first_is_whole) whole = node.operands[1];
      if (f_.places.data[whole].readers < 2 && f_.places.data[whole].repeats == 0) return;
    }
    const int repeats = f_.places.data[whole].repeats + 1;
    if (repeats <= most_repeats) f_.places.data[id].repeats = repeats;
  }

  constexpr void note_use(NodeId operand, NodeId position, bool indirect) {
    const NodeId id = f_.places.data[operand].source;
    const NodeId first_use = f_.places.data[id].first_use;
    if (first_use != no_node && position != first_use) f_.places.data[id].shared = true;
    if (first_use == no_node || position < first_use || (position == first_use && indirect)) {
      f_.places.data[id].first_use = position;
      f_.places.data[id].indirect = indirect;
    }
  }

  constexpr void read_arrays(NodeId id, NodeId position) {
    for (int k = 0; const NodeId operand = f_.operand(id, k); ++k) {
      note_use(operand, position, true);
      f_.places.data[f_.places.data[operand].source].stored = true;
    }
  }

  constexpr void add_read(NodeId id, ListId frame, GroupId group) {
    const int number = f_.reads.size++;
    f_.reads.data[number] = {id, frame, group, f_.groups.data[group].first_read};
    f_.groups.data[group].first_read = f_.places.data[id].last_read = number;
  }

  /// Gives the number of operands that this adds to the group, at most.
  constexpr int read_operands(NodeId id, ListId frame, GroupId group, NodeId position,
                              bool repeated) {
    int added = 0;
    for (int k = 0; const NodeId operand = f_.nodes.data[id].operands[k]; ++k) {
      const Kind kind = f_.places.data[operand].kind;
      if (kind == Kind::pointwise && !f_.places.data[operand].in_memory) {
        if (f_.places.data[operand].repeats > 0) {
          ++f_.groups.data[group].instructions;
          added += read_operands(operand, frame, group, position, true);
          continue;
        }
        // The commonest operand needs no record, unless it then fails to join.
        if (!repeated && f_.places.data[operand].readers == 1) {
          f_.places.data[operand].first_use = position;
          ++added;
          continue;
        }
      }
      const int last = f_.places.data[operand].last_read;
      if (f_.reads.data[last].group == group && f_.reads.data[last].frame == frame) continue;
      add_read(operand, frame, group);
      ++added;
      if (kind == Kind::pointwise || kind == Kind::view) note_use(operand, position, false);
    }
    return added;
  }

  [[nodiscard]] constexpr bool has_room(GroupId group, NodeId id) const {
    const int members = max_group_members - f_.groups.data[group].instructions;
    const int operands = max_group_operands - max_arity - f_.groups.data[group].operands;
    const int room = members < operands ? members : operands;
    if (room > max_arity * most_repeats) return true;
    int repeats = 0;  // each takes one more instruction and one more operand
    for (int k = 0; const NodeId operand = f_.nodes.data[id].operands[k]; ++k)
      repeats += f_.places.data[operand].repeats;
    return room > repeats;
  }

  /// Whether a shape has the group's elements. If so, the group's space is split as finely.
  constexpr bool adapt_space(GroupId number, ListId shape) {
    const ListId space = f_.spaces.of(shape);
    if (space == f_.groups.data[number].space) return true;
    Group& group = f_.groups.data[number];
    AxisSet unused = 0;
    if (f_.spaces.splits(space, group.space, unused)) return true;
    if (!f_.spaces.splits(group.space, space, group.axes)) return false;
    group.space = space;
    return true;
  }

  constexpr void start_group(NodeId id, ListId frame, AxisSet axes) {
    const GroupId group = f_.places.data[id].group = f_.groups.size++;
    f_.groups.data[group] = {id,
                             id,
                             id,
                             f_.spaces.of(frame),
                             axes,
                             0,
                             axes == 0 ? 0 : 1,
                             1,
                             0,
                             f_.places.data[id].frozen,
                             f_.places.data[id].assigned,
                             no_group,
                             no_group,
                             0,
                             0,
                             0,
                             false};
    f_.steps.data[f_.steps.size++] = id;
    const int operands = 1 + read_operands(id, frame, group, id, false);
    f_.groups.data[group].operands = operands;
  }

  constexpr void add_pointwise(NodeId id) {
    const Place place = f_.places.data[id];
    const ListId shape = f_.nodes.data[id].shape;
    const GroupId group = place.indirect ? no_group : f_.places.data[place.first_use].group;
    if (group == no_group || f_.groups.data[group].frozen != place.frozen || !has_room(group, id) ||
        (shape != f_.groups.data[group].space && !adapt_space(group, shape))) {
      if (place.last_read == 0 && !place.in_memory) add_read(id, shape, group);
      start_group(id, shape, 0);
      return;
    }
    f_.places.data[id].group = group;
    f_.places.data[id].next = f_.groups.data[group].first;
    f_.groups.data[group].first = id;
    ++f_.groups.data[group].instructions;
    if (place.assigned) f_.groups.data[group].assigns = true;
    const int added = read_operands(id, shape, group, place.first_use, false);
    // It is no longer loaded. If others read it too, it is stored.
    f_.groups.data[group].operands += place.shared ? added : added - 1;
  }

  constexpr void add_reduction(NodeId id) {
    const ListId frame = f_.nodes.data[f_.nodes.data[id].operands[0]].shape;
    start_group(id, frame, f_.spaces.stretched(f_.nodes.data[id].shape, frame));
  }

  Fusion& f_;
};

}  // namespace etch::detail::dsl
