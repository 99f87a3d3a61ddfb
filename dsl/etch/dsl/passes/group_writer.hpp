// Writes the groups of a plan, and keeps one copy of each distinct function and kernel.
#pragma once

#include <etch/dsl/passes/merging.hpp>
#include <etch/dsl/passes/plan.hpp>

namespace etch::detail::dsl {

/// What a plan and the bodies of its loops share. The first two are as in `Section`.
struct KernelLists {
  Vector<Index> functions;
  Vector<Index> kernels;
  Vector<int> small_loops;  // for each kernel
};

/// Which functions are worth compiling.
enum class Worth : std::uint8_t { none, the_larger, all };

class GroupWriter {
 public:
  Vector<Index> records;  // as in `Section`

  constexpr GroupWriter(WordPool& pool, Fusion& fusion, KernelLists& lists, Worth worth)
      : pool_(pool), f_(fusion), lists_(lists), worth_(worth) {
    for (NodeId id = 0, end = f_.nodes.size; id < end; ++id) slots_.data[id] = {};
    records.reserve(2 * f_.groups.size + f_.reads.size + f_.nodes.size);
    for (GroupId number = 1; number < f_.groups.size; ++number) {
      if (f_.groups.data[number].kernel != number) continue;
      const Spaces::Size size = f_.spaces.size(f_.groups.data[number].space);
      if (size.weight > largest_.weight) largest_ = size;
    }
    for (GroupId number = f_.groups.size - 1; number > no_group; --number) {
      if (f_.groups.data[number].kernel == number) write_kernel(number);
    }
  }

 private:
  /// The instruction whose result is a node's value, within one group.
  struct Slot {
    GroupId group;
    int number;
    ListId frame;  // if it is loaded
  };

  /// Whether a loop takes so little of a call's time that a back end may interpret it.
  [[nodiscard]] constexpr bool is_minor(const Spaces::Size& size) const {
    if (worth_ != Worth::the_larger) return worth_ == Worth::none;
    return (size.names == 0 && size.weight <= few_elements) ||
           (size.weight * 256 <= largest_.weight &&
            (size.names == 0 || size.names == largest_.names));
  }

  /// The number of the pair that begins with `list`. A new one ends in 0.
  constexpr int find_pair(Vector<Index>& pairs, ListId list) {
    int& recent = recent_pairs_[list % recent_count];
    if (recent < pairs.size && pairs.data[recent] == list) return recent / 2;
    for (recent = 0; recent < pairs.size && pairs.data[recent] != list;) recent += 2;
    if (recent == pairs.size) {
      pairs.push(list);
      pairs.push(0);
    }
    return recent / 2;
  }

  constexpr void write_kernel(GroupId first) {
    Index lists[max_stages];
    int starts[max_stages];
    GroupRecord headers[max_stages];
    int stages = 0;
    const Group kernel = f_.groups.data[first];
    const Spaces::Size size = f_.spaces.size(kernel.space);
    const bool minor = is_minor(size);
    for (GroupId number = first; number != no_group; number = f_.groups.data[number].next_stage) {
      const Group stage = f_.groups.data[number];
      starts[stages] = records.size;
      records.push(0);
      records.push(0);  // room for the header
      write_group(number);
      lists[stages] = pool_.intern(code_, length_);
      const int function = find_pair(lists_.functions, static_cast<ListId>(lists[stages]));
      if (stage.space != kernel.space) lists[stages] = -lists[stages];
      if (!minor && !only_reduces(length_) &&
          (stage.space == kernel.space || f_.spaces.size(stage.space).weight * 32 > size.weight)) {
        lists_.functions.data[2 * function + 1] = 1;
      }
      const auto byte = [](auto small) { return static_cast<std::uint8_t>(small); };
      headers[stages++] = {0,
                           function,
                           stage.space,
                           byte(stage.stage),
                           byte(stage.axes),
                           byte(inputs_),
                           byte(operands_ - inputs_)};
    }
    const int number = find_pair(lists_.kernels, pool_.intern(lists, stages));
    for (int k = 0; k < stages; ++k) {
      headers[k].kernel = number;
      const auto words = __builtin_bit_cast(WordsOf<GroupRecord>, headers[k]);
      records.data[starts[k]] = words.items[0];
      records.data[starts[k] + 1] = words.items[1];
    }
    if (number == lists_.small_loops.size) lists_.small_loops.push(0);
    if (kernel.axes == 0 && is_small(size) && ++lists_.small_loops.data[number] == least_batch)
      lists_.kernels.data[2 * number + 1] = 1;
  }

  /// Appends the group's operands to the records, and leaves its instructions in `code_`.
  constexpr void write_group(GroupId number) {
    group_ = number;
    length_ = operands_ = 0;
    NodeId stored[max_group_operands] = {};
    int outputs = 0;
    for (NodeId id = f_.groups.data[number].first; id != no_node; id = f_.places.data[id].next) {
      compute(id);
      if (f_.places.data[id].stored) stored[outputs++] = id;
    }
    inputs_ = operands_;
    for (int k = 0; k < outputs; ++k) {
      const NodeId id = stored[k];
      const Node node = f_.nodes.data[id];
      const bool reduces = kinds[node.op] == Kind::reduction;
      const int value = slots_.data[id].number - (is_16_bit(node.type) ? 1 : 0);  // not widened
      code_[length_++] =
          encode(Action::store, reduces ? node.op : 0, node.type, 0, operands_, value, 0);
      words_[operands_++] =
          GroupOperand::of(id, reduces ? f_.nodes.data[node.operands[0]].shape : node.shape);
    }
    Index* const to = records.extend(operands_);
    for (int k = 0, count = operands_; k < count; ++k) to[k] = words_[k];
  }

  constexpr void compute(NodeId id) {
    const Node node = f_.nodes.data[id];
    const bool reduces = kinds[node.op] == Kind::reduction;
    const ListId frame = reduces ? f_.nodes.data[node.operands[0]].shape : node.shape;
    const GroupId group = group_;
    int values[max_arity] = {};
    int arity = 0;
    for (; const NodeId operand = node.operands[arity]; ++arity) {
      const Slot slot = slots_.data[operand];
      const bool known = slot.group == group && (slot.frame == any_frame || slot.frame == frame);
      values[arity] = known ? slot.number : fetch(operand, frame);
    }
    // A reduction stores its operand's value, and the loop combines what is stored.
    slots_.data[id] = {group, reduces ? values[0] : length_, any_frame};
    if (reduces) return;
    const DType type = computed_type(node.type);
    code_[length_++] =
        encode(Action::compute, node.op, type, arity, values[0], values[1], values[2]);
    // A 16-bit value that is stored is rounded for the readers within the group too.
    if (type == node.type || (node.op != conversion && !f_.places.data[id].stored)) return;
    convert_last(node.type);
    slots_.data[id].number = convert_last(type);
  }

  /// Adds an instruction that converts the last one's result, and gives its number.
  constexpr int convert_last(DType type) {
    code_[length_] = encode(Action::compute, conversion, type, 1, length_ - 1, 0, 0);
    return length_++;
  }

  /// Gives the instruction that has the value of a node which is no member.
  constexpr int fetch(NodeId id, ListId frame) {
    if (f_.places.data[id].repeats > 0) {
      compute(id);
      return slots_.data[id].number;
    }
    const ListId shape = f_.nodes.data[id].shape;
    if (const NodeId source = f_.places.data[id].source; source != id) {
      const GroupId writer = f_.places.data[source].group;
      if (writer == group_) return slots_.data[source].number;
      // An earlier stage's array is read as it lies. A reshape of it might need a copy in between.
      if (f_.groups.data[writer].kernel == f_.groups.data[group_].kernel &&
          f_.spaces.of(shape) == f_.spaces.of(frame)) {
        return fetch(source, f_.nodes.data[source].shape);
      }
    }
    const bool uniform = shape == empty_list || f_.spaces.of(shape) == empty_list;
    const Index word = GroupOperand::of(id, uniform ? empty_list : frame);
    const int operand = operands_;
    if (slots_.data[id].group == group_) {  // it has been loaded, though last in another frame
      for (int k = 0; k < operand; ++k) {
        if (words_[k] == word) return loads_[k];
      }
    }
    const DType type = f_.nodes.data[id].type;
    int number = length_++;
    code_[number] = encode(uniform ? Action::uniform : Action::load, 0, type, 0, operand, 0, 0);
    if (is_16_bit(type)) number = convert_last(DType::f32);
    slots_.data[id] = {group_, number, uniform ? any_frame : frame};
    loads_[operand] = number;
    words_[operand] = word;
    operands_ = operand + 1;
    return number;
  }

  static constexpr ListId any_frame = -1;
  static constexpr int recent_count = 251;
  /// Fewer small loops of one function do not repay a kernel for batches.
  static constexpr int least_batch = 4;

  WordPool& pool_;
  Fusion& f_;
  KernelLists& lists_;
  Worth worth_;
  Table<Slot, max_nodes> slots_;
  Spaces::Size largest_{};
  int recent_pairs_[recent_count] = {};

  // The group that is being written.
  GroupId group_ = no_group;
  int length_ = 0;
  int operands_ = 0;
  int inputs_ = 0;
  Index code_[max_instructions] = {};
  Index words_[max_group_operands] = {};  // its operands
  int loads_[max_group_operands] = {};
};

}  // namespace etch::detail::dsl
