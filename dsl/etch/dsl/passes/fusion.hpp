// Gathers pointwise nodes and reductions into groups, each of which becomes one kernel.
//
// The pass walks backwards. A group runs at the position of its last node. A pointwise node joins
// the first group that uses it, if that group has its shape and reads it without a view between; it
// is stored as well if anything later uses it. Every other user then runs later, so there is no
// cycle. A reduction joins a like one that runs before its own first user, or else takes in a
// later one whose operand is ready.
//
// Shifting or scaling an array that is in memory anyway costs less than storing the result, and so
// does widening one. Such a node joins no group: each one that reads it computes it again.
#pragma once

#include <etch/dsl/passes/instruction.hpp>
#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

class Fusion {
 public:
  struct Place {
    NodeId group;      // the last node of its group, or no_node
    NodeId next;       // the next member of its group
    NodeId first_use;  // the position of the first step that reads it
    bool indirect;     // that step reads it through a view
    bool shared;       // a later step reads it too
    int repeats;       // if not 0, its readers compute it, with this many instructions
    int readers;
    bool frozen;  // it depends on frozen arguments alone; set before `run`
  };

  /// Indexed by a group's last node.
  struct Group {
    NodeId first;
    ListId space;
    AxisSet axes;
    int members;
    int operands;  // an upper bound
    int reductions;
    int repeats;  // an upper bound
  };

  Vector<Place> places;
  Vector<Group> groups;

  constexpr explicit Fusion(const Nodes& all)
      : places(all.nodes.size), groups(all.nodes.size + 1), nodes_(all.nodes.data), end_(all.nodes.size) {}

  constexpr void mark_output(NodeId id) { note_use(id, end_, false); }

  constexpr void run() {
    find_repeats();
    for (NodeId id = end_ - 1; id > no_node; --id) {
      const Node& node = nodes_[id];
      const Kind kind = kinds[node.op];
      if (kind == Kind::input || kind == Kind::constant || places.data[id].repeats > 0) continue;
      NodeId position = id;
      if (kind == Kind::view) position = places.data[id].first_use;
      if (kind == Kind::pointwise) position = place_pointwise(id);
      if (kind == Kind::reduction) position = place_reduction(id);
      const bool direct = kind == Kind::pointwise || kind == Kind::reduction;
      for (int k = 0; k < max_arity && node.operands[k] != no_node; ++k) {
        note_use(node.operands[k], position, direct);
      }
    }
  }

  /// Whether a member of a group is one of its outputs.
  [[nodiscard]] constexpr bool is_stored(NodeId id) const {
    const Place& place = places.data[id];
    return place.shared || place.first_use != place.group;
  }

 private:
  static constexpr int most_repeats = 3;

  constexpr void find_repeats() {
    Vector<bool> in_memory(end_);
    for (NodeId id = 1; id < end_; ++id) {
      const Node& node = nodes_[id];
      const bool direct = kinds[node.op] == Kind::pointwise || kinds[node.op] == Kind::reduction;
      for (int k = 0; k < max_arity && node.operands[k] != no_node; ++k) {
        ++places.data[node.operands[k]].readers;
        const bool broadcast =
            kinds[node.op] == Kind::pointwise && nodes_[node.operands[k]].shape != node.shape;
        if (!direct || broadcast) in_memory.data[node.operands[k]] = true;
      }
    }
    for (NodeId id = 1; id < end_; ++id) {
      const Node& node = nodes_[id];
      if (node.op != opcode<Sub> && node.op != opcode<Mul> && node.op != opcode<Cast>) continue;
      Place& place = places.data[id];
      if (in_memory.data[id] || place.first_use != no_node || place.frozen) continue;
      if (node.op == opcode<Cast>) {
        const bool widens = size_of(node.type) > size_of(nodes_[node.operands[0]].type);
        const int repeats = 1 + places.data[node.operands[0]].repeats;
        if (widens && place.readers > 1 && node.shape != empty_list && repeats <= most_repeats)
          place.repeats = repeats;
        continue;
      }
      const int k = nodes_[node.operands[0]].shape == node.shape ? 0 : 1;
      if (nodes_[node.operands[k]].shape != node.shape ||
          nodes_[node.operands[1 - k]].shape == node.shape) {
        continue;
      }
      const Place& whole = places.data[node.operands[k]];
      const int repeats = 1 + whole.repeats;
      if ((whole.readers > 1 || whole.repeats > 0) && repeats <= most_repeats)
        place.repeats = repeats;
    }
  }

  constexpr void note_use(NodeId id, NodeId position, bool direct) {
    Place& place = places.data[id];
    if (place.repeats > 0) {
      ++groups.data[position].repeats;
      for (const NodeId operand : nodes_[id].operands) {
        if (operand != no_node) note_use(operand, position, true);
      }
      return;
    }
    if (position == place.first_use) {
      if (direct && place.indirect) ++groups.data[position].operands;
      if (!direct) place.indirect = true;
      return;
    }
    if (direct) ++groups.data[position].operands;
    if (place.first_use != no_node) place.shared = true;
    if (place.first_use == no_node || position < place.first_use) {
      place.first_use = position;
      place.indirect = !direct;
    }
  }

  [[nodiscard]] constexpr bool admits(NodeId last, NodeId id, ListId space) const {
    const Group& group = groups.data[last];
    if (group.members == 0 || group.space != space) return false;
    const NodeId* const operands = nodes_[id].operands;
    int repeats = 0;  // each of which takes one more operand
    for (int k = 0; k < max_arity; ++k) repeats += places.data[operands[k]].repeats;
    return group.members + group.repeats + repeats < max_group_members &&
           group.operands + max_arity + repeats < max_group_operands &&
           places.data[last].frozen == places.data[id].frozen;
  }

  constexpr NodeId join(NodeId id, NodeId last, ListId space) {
    Group& group = groups.data[last];
    places.data[id].group = last;
    places.data[id].next = group.first;
    group.first = id;
    group.space = space;
    ++group.members;
    if (is_stored(id)) ++group.operands;
    return last;
  }

  constexpr NodeId place_pointwise(NodeId id) {
    const Place& place = places.data[id];
    const ListId space = nodes_[id].shape;
    if (place.indirect || !admits(place.first_use, id, space)) return join(id, id, space);
    --groups.data[place.first_use].operands;  // it is no longer loaded
    return join(id, place.first_use, space);
  }

  /// Moves a reduction that is alone in its group to an earlier one.
  constexpr void bring_forward(NodeId id, NodeId last) {
    const ListId space = groups.data[id].space;
    groups.data[id] = {};
    ++groups.data[last].reductions;
    join(id, last, space);
    note_use(nodes_[id].operands[0], last, true);
  }

  constexpr NodeId place_reduction(NodeId id) {
    const ListId space = nodes_[nodes_[id].operands[0]].shape;
    const auto axes = static_cast<AxisSet>(nodes_[id].attribute);
    const Group& sibling = groups.data[last_reduction_];
    const bool alike = admits(last_reduction_, id, space) && sibling.axes == axes &&
                       sibling.reductions < max_group_reductions;
    if (!alike || last_reduction_ >= places.data[id].first_use) {
      const NodeId later = last_reduction_;
      last_reduction_ = id;
      if (alike && sibling.members == 1 && nodes_[later].operands[0] < id) bring_forward(later, id);
    }
    groups.data[last_reduction_].axes = axes;
    ++groups.data[last_reduction_].reductions;
    return join(id, last_reduction_, space);
  }

  const Node* nodes_;
  NodeId end_;
  NodeId last_reduction_ = no_node;
};

}  // namespace etch::detail::dsl
