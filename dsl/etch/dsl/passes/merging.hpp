// The second pass of fusion: moves groups into earlier kernels.
//
// Siblings merge into one group. They have one space, and one reads what the other reads or writes,
// element for element.
//
// A group that needs a reduction's result becomes a later stage of that reduction's kernel, if each
// of its elements needs only its own row: the positions that are reduced into one result. A stage
// over the results is a tail, such as the division of a total by a count. A stage over the rows
// again finds them in cache.
//
// No move may make a cycle. So each kernel has a depth, which is above those of all it reads, and a
// group joins only a kernel that is deeper than its other inputs, or that nothing reads yet.
#pragma once

#include <etch/dsl/passes/fusion.hpp>
#include <etch/dsl/passes/instruction.hpp>
#include <etch/kernels/loop_shape.hpp>

namespace etch::detail::dsl {

/// Whether a loop is small enough to share its launch with others.
constexpr bool is_small(const Spaces::Size& size) {
  return size.names == 0 && size.weight <= max_batched_elements;
}

class Merging {
 public:
  /// `assignments` is the number of arguments that the function assigns.
  constexpr Merging(Fusion& fusion, int assignments)
      : f_(fusion), batches_assignments_(assignments >= many_assignments) {}

  constexpr void run() {
    for (int k = f_.steps.size - 1; k >= 0; --k) {
      const NodeId id = f_.steps.data[k];
      if (const GroupId group = f_.places.data[id].group; group != no_group) {
        place(group);
      } else {
        const int depth = 1 + read_operands(id);
        f_.places.data[id].depth = depth;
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
    NodeId source;
    GroupId writer;  // of the source
    GroupId kernel;  // of the writer
    int depth;
    bool whole;  // it is read element for element
  };

  /// Notes that a node is read from memory, and gives the depth of what writes it.
  constexpr int read_array(NodeId id) {
    if (const GroupId writer = f_.places.data[id].group; writer != no_group) {
      const GroupId kernel = f_.groups.data[writer].kernel;
      f_.places.data[id].stored = f_.groups.data[kernel].has_reader = true;
      return f_.groups.data[kernel].depth;
    }
    const Kind kind = f_.places.data[id].kind;
    return kind == Kind::view || kind == Kind::result ? read_operands(id)
                                                      : f_.places.data[id].depth;
  }

  constexpr int read_operands(NodeId id) {
    int deepest = 0;
    for (int k = 0; const NodeId operand = f_.operand(id, k); ++k) {
      if (const int depth = read_array(operand); depth > deepest) deepest = depth;
    }
    return deepest;
  }

  /// Scalars that no step writes are left out, unless the group is a scalar too.
  constexpr void collect_inputs(GroupId number) {
    int count = 0;
    for (int r = group_.first_read; r != 0;) {
      const Read read = f_.reads.data[r];
      r = read.next;
      const NodeId source = f_.places.data[read.node].source;
      const GroupId writer = f_.places.data[source].group;
      if (writer == number) continue;
      const GroupId kernel = f_.groups.data[writer].kernel;
      const int depth = writer != no_group ? f_.groups.data[kernel].depth
                        : f_.nodes.data[source].operands[0] == no_node ? 0
                                                                       : read_array(source);
      const ListId shape = f_.nodes.data[read.node].shape;
      if (depth == 0 && shape == empty_list && group_.space != empty_list) continue;
      const bool whole = shape == read.frame ||
                         (shape == empty_list ? group_.space == empty_list
                                              : f_.spaces.of(shape) == f_.spaces.of(read.frame));
      inputs_[count++] = {read.node, read.frame, source, writer, kernel, depth, whole};
    }
    count_ = count;
  }

  constexpr void place(GroupId number) {
    group_ = f_.groups.data[number];
    collect_inputs(number);
    const bool stays =
        group_.assigns && batches_assignments_ && is_small(f_.spaces.size(group_.space));
    // A scalar is a tail of what it reads, if it can be. Beside another reader of that, it would
    // wait for all that this needs: the 1 / count of a mean's gradient, for the mean itself.
    const bool is_scalar = group_.space == empty_list;
    GroupId home = stays ? no_group : find_sibling(!is_scalar);
    const bool is_stage = home == no_group && !stays && add_as_stage(number);
    if (home == no_group && !stays && !is_stage && is_scalar) home = find_sibling(true);
    if (home != no_group) {
      merge_into(home);
    } else {
      home = number;
      if (!is_stage) {
        f_.groups.data[number].kernel = number;
        f_.groups.data[number].kernel_operands = group_.operands;
      }
    }
    const GroupId kernel = f_.groups.data[home].kernel;
    int depth = f_.groups.data[kernel].depth;
    for (int k = 0, count = count_; k < count; ++k) {
      const Input input = inputs_[k];
      if (input.whole) f_.places.data[input.source].last_reader = home;
      if (input.writer != no_group && input.writer != home)
        f_.places.data[input.source].stored = true;
      if (input.kernel == kernel) continue;
      if (input.kernel != no_group) f_.groups.data[input.kernel].has_reader = true;
      if (input.depth >= depth) depth = input.depth + 1;
    }
    f_.groups.data[kernel].depth = depth > 0 ? depth : 1;
  }

  /// Whether each element of the current group reads this input only in its own row of the kernel.
  [[nodiscard]] constexpr bool stays_in_row(Input input) {
    const ListId space = f_.groups.data[input.kernel].space;
    const bool per_row = f_.places.data[input.source].kind == Kind::reduction ||
                         f_.groups.data[input.writer].space != space;
    if (group_.space != space) return per_row && input.whole;
    if (!per_row) return input.whole;
    const ListId framed = f_.spaces.of(input.frame);
    AxisSet axes = f_.spaces.stretched(f_.nodes.data[input.node].shape, input.frame);
    return (framed == space || f_.spaces.splits(framed, space, axes)) &&
           axes == f_.groups.data[input.kernel].axes;
  }

  /// Whether the current group can run as this stage of a kernel.
  [[nodiscard]] constexpr bool can_run_in(GroupId number, int stage) {
    const Group kernel = f_.groups.data[number];
    if (group_.frozen != kernel.frozen ||
        kernel.kernel_operands + group_.operands > max_staged_operands) {
      return false;
    }
    for (int k = 0, count = count_; k < count; ++k) {
      if (inputs_[k].kernel != number) {
        if (kernel.has_reader && inputs_[k].depth >= kernel.depth) return false;
        continue;
      }
      const int written_in = f_.groups.data[inputs_[k].writer].stage;
      const bool reduced = f_.places.data[inputs_[k].source].kind == Kind::reduction;
      if (written_in > stage || (written_in == stage && reduced) || !stays_in_row(inputs_[k]))
        return false;
    }
    return true;
  }

  /// The other group has the current one's space.
  [[nodiscard]] constexpr bool can_merge_into(GroupId number) {
    const Group other = f_.groups.data[number];
    if (other.instructions + group_.instructions > max_group_members ||
        other.operands + group_.operands > max_group_operands ||
        other.reductions + group_.reductions > max_group_reductions) {
      return false;
    }
    const AxisSet axes = f_.groups.data[other.kernel].axes;
    const bool reduces_alike =
        group_.axes == 0 || axes == 0 ||
        (group_.axes == axes && group_.space == f_.groups.data[other.kernel].space);
    return reduces_alike && can_run_in(other.kernel, other.stage);
  }

  /// Among the groups that write the current one's inputs, and perhaps those that read them too.
  constexpr GroupId find_sibling(bool among_readers) {
    const ListId space = group_.space;
    for (int k = 0, count = count_; k < count; ++k) {
      for (GroupId stage = inputs_[k].writer; stage != no_group;
           stage = f_.groups.data[stage].next_stage) {
        if (f_.groups.data[stage].space == space && can_merge_into(stage)) return stage;
      }
      if (!among_readers || !inputs_[k].whole) continue;
      const GroupId reader = f_.places.data[inputs_[k].source].last_reader;
      if (reader != no_group && f_.groups.data[reader].space == space && can_merge_into(reader))
        return reader;
    }
    return no_group;
  }

  constexpr void merge_into(GroupId number) {
    for (NodeId id = group_.first; id != no_node; id = f_.places.data[id].next)
      f_.places.data[id].group = number;
    Group& other = f_.groups.data[number];
    f_.places.data[other.last].next = group_.first;
    other.last = group_.last;
    other.axes |= group_.axes;
    other.reductions += group_.reductions;
    other.instructions += group_.instructions;
    other.operands += group_.operands;
    f_.groups.data[other.kernel].kernel_operands += group_.operands;
  }

  /// Whether a kernel's rows are worth a second stage. They must be short enough for the cache, and
  /// the first axis must not be reduced, since a batch of images would then be one row.
  [[nodiscard]] constexpr bool keeps_rows_in_cache(ListId space, AxisSet axes) {
    const AxisSet all = (1U << f_.spaces.rank(space)) - 1;
    if (contains(axes, 0) && all != 1) return false;
    const Spaces::Size row = f_.spaces.size(f_.spaces.without(space, all & ~axes));
    return row.weight <= longest_row && (all != 1 || row.names == 0);
  }

  /// Whether the current group loops over a kernel's rows, or over its results. If a reshape has
  /// joined some of their axes, the group's space is split again.
  constexpr bool take_space_of(GroupId number) {
    const ListId space = f_.groups.data[number].space;
    const AxisSet axes = f_.groups.data[number].axes;
    const auto takes = [this](ListId wanted) {
      if (group_.space != wanted && !f_.spaces.splits(group_.space, wanted, group_.axes))
        return false;
      group_.space = wanted;
      return true;
    };
    if (takes(space))
      return (group_.axes == 0 || group_.axes == axes) && keeps_rows_in_cache(space, axes);
    return group_.axes == 0 && takes(f_.spaces.without(space, axes));
  }

  /// Of the reducing kernels that the current group reads, only the deepest may be able to take it.
  constexpr bool add_as_stage(GroupId own) {
    GroupId number = no_group;
    for (int k = 0, count = count_, depth = 0; k < count; ++k) {
      if (inputs_[k].depth <= depth || f_.groups.data[inputs_[k].kernel].axes == 0) continue;
      number = inputs_[k].kernel;
      depth = inputs_[k].depth;
    }
    if (number == no_group) return false;
    GroupId last = number;
    while (f_.groups.data[last].next_stage != no_group) last = f_.groups.data[last].next_stage;
    const int stage = f_.groups.data[last].stage + 1;
    const Group alone = group_;
    if (stage == max_stages || !take_space_of(number) || !can_run_in(number, stage)) {
      group_ = alone;
      return false;
    }
    f_.groups.data[own].space = group_.space;
    f_.groups.data[own].axes = group_.axes;
    f_.groups.data[last].next_stage = own;
    f_.groups.data[own].kernel = number;
    f_.groups.data[own].stage = stage;
    f_.groups.data[number].kernel_operands += group_.operands;
    return true;
  }

  Fusion& f_;
  bool batches_assignments_;
  Group group_{};  // the current one, as grouping left it
  Input inputs_[max_group_operands] = {};
  int count_ = 0;
};

}  // namespace etch::detail::dsl
