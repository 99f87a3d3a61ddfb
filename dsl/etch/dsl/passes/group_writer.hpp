// Writes the groups of a plan, and keeps one copy of each distinct function and kernel.
#pragma once

#include <etch/dsl/passes/merging.hpp>
#include <etch/dsl/passes/plan.hpp>
#include <initializer_list>

namespace etch::detail::dsl {

class GroupWriter {
 public:
  // As in `Section`.
  Vector<Index> records;
  Vector<Index> functions;
  Vector<Index> kernels;

  constexpr GroupWriter(WordPool& pool, const Nodes& graph, Spaces& spaces, const Grouping& grouping)
      : pool_(pool),
        spaces_(spaces),
        nodes_(graph.nodes.data),
        places_(grouping.places.data),
        groups_(grouping.groups.data),
        slots_(graph.nodes.size) {
    for (GroupId number = 1; number < grouping.groups.size; ++number) {
      if (groups_[number].kernel != number) continue;
      const Spaces::Size size = spaces.size(groups_[number].space);
      sizes_.push(size);
      if (size.weight > largest_.weight) largest_ = size;
    }
    for (GroupId number = grouping.groups.size - 1; number > no_group; --number) {
      if (groups_[number].kernel == number) write_kernel(number, sizes_.data[--sizes_.size]);
    }
  }

 private:
  /// The instruction whose result is a node's value, within one group.
  struct Slot {
    GroupId group;
    int number;
    ListId frame;  // if it is loaded
  };

  /// Whether a loop takes so little of a call's time that the host may interpret it.
  [[nodiscard]] constexpr bool is_minor(const Spaces::Size& size) const {
    return (size.names == 0 && size.weight <= 64) ||
           (size.weight * 256 <= largest_.weight && (size.names == 0 || size.names == largest_.names));
  }

  /// The number of the pair that begins with `list`. A new one ends in 0.
  static constexpr int find_pair(Vector<Index>& pairs, ListId list) {
    int k = 0;
    while (k < pairs.size && pairs.data[k] != list) k += 2;
    if (k == pairs.size) {
      pairs.push(list);
      pairs.push(0);
    }
    return k / 2;
  }

  constexpr void write_kernel(GroupId first, Spaces::Size size) {
    Index lists[max_stages] = {};
    int headers[max_stages] = {};
    int stages = 0;
    const Group& kernel = groups_[first];
    const bool minor = is_minor(size);
    for (GroupId stage = first; stage != no_group; stage = groups_[stage].next_stage) {
      write_instructions(stage);
      const ListId list = pool_.intern(code_, length_);
      const int function = find_pair(functions, list);
      const ListId space = groups_[stage].space;
      const bool short_tail = space != kernel.space && spaces_.size(space).weight * 32 <= size.weight;
      if (!minor && !short_tail && !only_reduces(length_)) functions.data[2 * function + 1] = 1;
      lists[stages] = list;
      headers[stages++] = records.size;
      write_record(groups_[stage], function);
    }
    const int number = find_pair(kernels, pool_.intern(lists, stages));
    for (int k = 0; k < stages; ++k) records.data[headers[k]] = number;
    if (number == small_loops_.size) small_loops_.push(0);
    if (kernel.axes == 0 && is_small(size) && ++small_loops_.data[number] == least_batch)
      kernels.data[2 * number + 1] = 1;
  }

  /// The kernel's number is left for later.
  constexpr void write_record(const Group& group, int function) {
    const int count = static_cast<int>(GroupRecord::words) + 2 * operands_;
    records.reserve_more(count);
    Index* word = records.data + records.size;
    records.size += count;
    for (const Index field : {0, group.stage, function, group.space, static_cast<int>(group.axes),
                              inputs_, operands_ - inputs_}) {
      *word++ = field;
    }
    for (int k = 0; k < operands_; ++k) {
      *word++ = operand_nodes_[k];
      *word++ = frames_[k];
    }
  }

  constexpr void write_instructions(GroupId number) {
    group_ = number;
    length_ = operands_ = 0;
    NodeId stored[max_group_operands] = {};
    int outputs = 0;
    for (NodeId id = groups_[number].first; id != no_node; id = places_[id].next) {
      compute(id);
      if (places_[id].stored) stored[outputs++] = id;
    }
    inputs_ = operands_;
    for (int k = 0; k < outputs; ++k) {
      const Node& node = nodes_[stored[k]];
      const bool reduces = kinds[node.op] == Kind::reduction;
      code_[length_++] = encode(Action::store, reduces ? node.op : 0, node.type, 0, operands_,
                                slots_.data[stored[k]].number, 0);
      operand_nodes_[operands_] = stored[k];
      frames_[operands_++] = reduces ? nodes_[node.operands[0]].shape : node.shape;
    }
  }

  constexpr void compute(NodeId id) {
    const Node& node = nodes_[id];
    // A reduction stores its operand's value, and the loop combines what is stored.
    if (kinds[node.op] == Kind::reduction) {
      const int value = value_of(node.operands[0], nodes_[node.operands[0]].shape);
      slots_.data[id] = {group_, value, any_frame};
      return;
    }
    const int arity = node.operands[2] != no_node ? 3 : node.operands[1] != no_node ? 2 : 1;
    const int a = value_of(node.operands[0], node.shape);
    const int b = arity > 1 ? value_of(node.operands[1], node.shape) : 0;
    const int c = arity > 2 ? value_of(node.operands[2], node.shape) : 0;
    slots_.data[id] = {group_, length_, any_frame};
    code_[length_++] = encode(Action::compute, node.op, node.type, arity, a, b, c);
  }

  constexpr int value_of(NodeId id, ListId frame) {
    const Slot& slot = slots_.data[id];
    if (slot.group == group_ && (slot.frame == any_frame || slot.frame == frame)) return slot.number;
    const Place& place = places_[id];
    if (place.repeats > 0) {
      compute(id);
      return slots_.data[id].number;
    }
    // An earlier stage's array is read as it lies. A reshape of it might need a copy in between.
    const GroupId writer = places_[place.source].group;
    if (writer == group_) return slots_.data[place.source].number;
    if (writer != no_group && groups_[writer].kernel == groups_[group_].kernel &&
        spaces_.stretched(nodes_[id].shape, frame) == 0) {
      return value_of(place.source, nodes_[place.source].shape);
    }
    return load(id, frame);
  }

  constexpr int load(NodeId id, ListId frame) {
    // It may have been loaded in this frame, and then in another.
    for (int k = 0; slots_.data[id].group == group_ && k < operands_; ++k) {
      if (operand_nodes_[k] == id && frames_[k] == frame) return loads_[k];
    }
    const Node& node = nodes_[id];
    const bool uniform = node.shape == empty_list || spaces_.of(node.shape) == empty_list;
    slots_.data[id] = {group_, length_, uniform ? any_frame : frame};
    code_[length_] =
        encode(uniform ? Action::uniform : Action::load, 0, node.type, 0, operands_, 0, 0);
    operand_nodes_[operands_] = id;
    loads_[operands_] = length_;
    frames_[operands_++] = uniform ? empty_list : frame;
    return length_++;
  }

  static constexpr ListId any_frame = -1;
  /// Fewer small loops of one function do not repay a kernel for batches.
  static constexpr int least_batch = 4;

  WordPool& pool_;
  Spaces& spaces_;
  const Node* nodes_;
  const Place* places_;
  const Group* groups_;
  Vector<Slot> slots_;
  Vector<Spaces::Size> sizes_;
  Spaces::Size largest_{};
  Vector<int> small_loops_;  // for each kernel

  // The group that is being written.
  GroupId group_ = no_group;
  int length_ = 0;
  int operands_ = 0;
  int inputs_ = 0;
  Index code_[max_instructions] = {};
  NodeId operand_nodes_[max_group_operands] = {};
  ListId frames_[max_group_operands] = {};
  int loads_[max_group_operands] = {};
};

}  // namespace etch::detail::dsl
