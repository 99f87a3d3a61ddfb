// The second pass of fusion: moves groups into earlier kernels.
//
// Siblings merge into one group. They have one space, and one reads what the other reads or writes,
// element for element.
//
// A group that needs a reduction's result becomes a later stage of that reduction's kernel, if each
// of its elements needs only its own row: the positions that are reduced into one result. A stage
// over the results is a tail, such as the division of a mean. A stage over the rows again, as in a
// softmax, finds them in cache.
//
// No move may make a cycle. So each kernel has a depth, which is above those of all it reads, and a
// group joins only a kernel that is deeper than its other inputs, or that nothing reads yet.
#pragma once

#include <etch/dsl/passes/grouping.hpp>
#include <etch/kernels/loop_shape.hpp>

namespace etch::detail::dsl {

/// Whether a loop is small enough to share its launch with others.
constexpr bool is_small(const Spaces::Size& size) {
  return size.names == 0 && size.weight <= max_batched_elements;
}

class Merging {
 public:
  /// `assignments` is the number of arguments that the function assigns.
  constexpr Merging(const Nodes& graph, Spaces& spaces, Grouping& grouping, int assignments)
      : graph_(graph),
        spaces_(spaces),
        steps_(grouping.steps),
        nodes_(graph.nodes.data),
        places_(grouping.places.data),
        groups_(grouping.groups.data),
        reads_(grouping.reads.data),
        batches_assignments_(assignments >= many_assignments) {}

  constexpr void run() {
    for (int k = steps_.size - 1; k >= 0; --k) {
      const NodeId id = steps_.data[k];
      if (places_[id].group == no_group) {
        places_[id].depth = 1 + read_operands(id);
      } else {
        place(places_[id].group);
      }
    }
  }

 private:
  /// With this many, the small ones cost less in batches than as more stages of many kernels.
  static constexpr int many_assignments = 8;
  /// The longest row that stays in cache from stage to stage.
  static constexpr double longest_row = 1 << 17;

  /// One of the current group's reads from outside it.
  struct Input {
    NodeId node;
    ListId frame;
    NodeId source;   // the node, or else what it is a reshape of
    GroupId writer;  // of the source
    int depth;
  };

  /// Notes that a node is read from memory, and gives the depth of what writes it.
  constexpr int read_array(NodeId id) {
    Place& place = places_[id];
    if (place.group != no_group) {
      Group& kernel = groups_[groups_[place.group].kernel];
      place.stored = kernel.has_reader = true;
      return kernel.depth;
    }
    const Kind kind = kinds[nodes_[id].op];
    return kind == Kind::view || kind == Kind::result ? read_operands(id) : place.depth;
  }

  constexpr int read_operands(NodeId id) {
    int deepest = 0;
    for (const NodeId* operand = graph_.operands_of(nodes_[id]); *operand != no_node; ++operand) {
      if (const int depth = read_array(*operand); depth > deepest) deepest = depth;
    }
    return deepest;
  }

  constexpr void collect_inputs(GroupId number) {
    count_ = 0;
    for (int r = groups_[number].first_read; r != 0; r = reads_[r].next) {
      const NodeId node = reads_[r].node;
      const NodeId source = places_[node].source == no_node ? node : places_[node].source;
      const GroupId writer = places_[source].group;
      if (writer == number) continue;
      const int depth = writer != no_group                       ? groups_[groups_[writer].kernel].depth
                        : nodes_[source].operands[0] == no_node ? 0
                                                                : read_array(source);
      inputs_[count_++] = {node, reads_[r].frame, source, writer, depth};
    }
  }

  [[nodiscard]] constexpr bool is_whole(const Input& input) {
    const ListId shape = nodes_[input.node].shape;
    return shape == input.frame ||
           (shape == empty_list ? spaces_.of(input.frame) == empty_list
                                : spaces_.stretched(shape, input.frame) == 0);
  }

  constexpr void place(GroupId number) {
    Group& group = groups_[number];
    collect_inputs(number);
    const bool stays =
        group.assigns && batches_assignments_ && is_small(spaces_.size(group.space));
    GroupId home = stays ? no_group : find_sibling(group);
    if (home != no_group) {
      merge(group, home);
    } else if (home = number; stays || !add_as_stage(group, number)) {
      group.kernel = number;
      group.kernel_operands = group.operands;
    }
    const GroupId kernel = groups_[home].kernel;
    int deepest = 0;
    for (const Input* input = inputs_; input != inputs_ + count_; ++input) {
      if (is_whole(*input)) places_[input->source].last_reader = home;
      if (input->writer != no_group && input->writer != home) places_[input->source].stored = true;
      const GroupId writer = groups_[input->writer].kernel;
      if (writer == kernel) continue;
      groups_[writer].has_reader = true;
      if (input->depth > deepest) deepest = input->depth;
    }
    if (deepest >= groups_[kernel].depth) groups_[kernel].depth = deepest + 1;
  }

  /// Whether each element of the current group reads this input only in its own row of the kernel.
  [[nodiscard]] constexpr bool stays_in_row(const Input& input, const Group& group,
                                            const Group& kernel) {
    const bool per_row = kinds[nodes_[input.source].op] == Kind::reduction ||
                         groups_[input.writer].space != kernel.space;
    if (group.space != kernel.space) return per_row && is_whole(input);
    if (!per_row) return is_whole(input);
    return spaces_.of(input.frame) == kernel.space &&
           spaces_.stretched(nodes_[input.node].shape, input.frame) == kernel.axes;
  }

  /// Whether the current group can run as this stage of a kernel.
  [[nodiscard]] constexpr bool can_run_in(const Group& group, GroupId number, int stage) {
    const Group& kernel = groups_[number];
    if (group.frozen != kernel.frozen ||
        kernel.kernel_operands + group.operands > max_staged_operands) {
      return false;
    }
    for (const Input* input = inputs_; input != inputs_ + count_; ++input) {
      const Group& writer = groups_[input->writer];
      if (writer.kernel != number) {
        if (input->depth >= kernel.depth && kernel.has_reader) return false;
      } else if (writer.stage > stage || !stays_in_row(*input, group, kernel) ||
                 (writer.stage == stage && kinds[nodes_[input->source].op] == Kind::reduction)) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] constexpr bool can_merge(const Group& group, const Group& other) {
    if (other.space != group.space || other.instructions + group.instructions > max_group_members ||
        other.operands + group.operands > max_group_operands ||
        other.reductions + group.reductions > max_group_reductions) {
      return false;
    }
    const Group& kernel = groups_[other.kernel];
    const bool reduces_alike = kernel.axes == 0 || (group.axes == kernel.axes && group.space == kernel.space);
    return (group.axes == 0 || reduces_alike) && can_run_in(group, other.kernel, other.stage);
  }

  constexpr GroupId find_sibling(const Group& group) {
    for (const Input* input = inputs_; input != inputs_ + count_; ++input) {
      for (GroupId stage = input->writer; stage != no_group; stage = groups_[stage].next_stage) {
        if (can_merge(group, groups_[stage])) return stage;
      }
      const GroupId reader = places_[input->source].last_reader;
      if (reader != no_group && is_whole(*input) && can_merge(group, groups_[reader])) return reader;
    }
    return no_group;
  }

  constexpr void merge(const Group& group, GroupId number) {
    Group& other = groups_[number];
    for (NodeId id = group.first; id != no_node; id = places_[id].next) places_[id].group = number;
    places_[other.last].next = group.first;
    other.last = group.last;
    other.axes |= group.axes;
    other.reductions += group.reductions;
    other.instructions += group.instructions;
    other.operands += group.operands;
    groups_[other.kernel].kernel_operands += group.operands;
  }

  /// Whether a kernel's rows are worth a second stage. They must be short enough for the cache, and
  /// the first axis must not be reduced, since a batch of images would then be one row.
  [[nodiscard]] constexpr bool keeps_rows_in_cache(const Group& kernel) {
    const AxisSet all = (1U << spaces_.rank(kernel.space)) - 1;
    const Spaces::Size row = spaces_.size(spaces_.without(kernel.space, all & ~kernel.axes));
    if (row.weight > longest_row) return false;
    return !contains(kernel.axes, 0) || (all == 1 && row.names == 0);
  }

  /// Only the kernel of its deepest input from a reduction can take it.
  constexpr bool add_as_stage(Group& group, GroupId own) {
    GroupId number = no_group;
    for (const Input* input = inputs_; input != inputs_ + count_; ++input) {
      const GroupId writer = groups_[input->writer].kernel;
      if (groups_[writer].axes != 0 && groups_[writer].depth > groups_[number].depth) number = writer;
    }
    if (number == no_group) return false;
    Group& kernel = groups_[number];
    const bool suits = group.space == kernel.space
                           ? (group.axes == 0 || group.axes == kernel.axes) && keeps_rows_in_cache(kernel)
                           : group.axes == 0 && group.space == spaces_.without(kernel.space, kernel.axes);
    GroupId last = number;
    while (groups_[last].next_stage != no_group) last = groups_[last].next_stage;
    const int stage = groups_[last].stage + 1;
    if (!suits || stage == max_stages || !can_run_in(group, number, stage)) return false;
    groups_[last].next_stage = own;
    group.kernel = number;
    group.stage = stage;
    kernel.kernel_operands += group.operands;
    return true;
  }

  const Nodes& graph_;
  Spaces& spaces_;
  const Vector<NodeId>& steps_;
  const Node* nodes_;
  Place* places_;
  Group* groups_;
  const Read* reads_;
  bool batches_assignments_;
  Input inputs_[max_group_operands] = {};
  int count_ = 0;
};

}  // namespace etch::detail::dsl
