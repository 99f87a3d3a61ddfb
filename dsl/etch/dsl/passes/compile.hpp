// From a traced graph to a plan: prune, fuse, and write each group's program.
#pragma once

#include <etch/dsl/graph/function.hpp>
#include <etch/dsl/passes/fusion.hpp>
#include <etch/dsl/passes/plan.hpp>
#include <etch/dsl/passes/prune.hpp>

namespace etch::detail::dsl {

/// Writes the groups, and keeps one copy of each distinct program.
class GroupWriter {
 public:
  Vector<Index> records;
  Vector<Index> kernels;

  constexpr GroupWriter(WordPool& pool, const Vector<Node>& nodes, const Fusion& fusion)
      : pool_(pool), nodes_(nodes.data), fusion_(fusion), slots_(nodes.size) {}

  constexpr void write(NodeId last) {
    const Fusion::Group& group = fusion_.groups.data[last];
    last_ = last;
    length_ = 0;
    operands_ = 0;
    for (NodeId id = group.first; id != no_node; id = fusion_.places.data[id].next) compute(id);
    const int inputs = operands_;
    for (NodeId id = group.first; id != no_node; id = fusion_.places.data[id].next) {
      if (!fusion_.is_stored(id)) continue;
      const Opcode op = kinds[nodes_[id].op] == Kind::reduction ? nodes_[id].op : 0;
      code_[length_++] =
          encode({Action::store, op, nodes_[id].type, 0, operands_, slots_.data[id].number, 0});
      operand_nodes_[operands_++] = id;
    }
    AxisSet axes = group.reductions > 0 ? group.axes : 0;
    records.push(0);
    records.push(0);
    records.push(kernel(group.space));
    records.push(group.space);
    records.push(axes);
    records.push(inputs);
    records.push(operands_ - inputs);
    for (int k = 0; k < operands_; ++k) {
 records.push(operand_nodes_[k]); records.push(k < inputs && nodes_[operand_nodes_[k]].shape == empty_list ? empty_list : group.space); }
  }

 private:
  /// Groups of at most this many elements are compiled for one instruction set only.
  static constexpr Index few_elements = 64;

  /// The instruction whose result is a node's value, within one group.
  struct Slot {
    NodeId group;
    int number;
  };

  constexpr int value_of(NodeId id) {
    if (slots_.data[id].group == last_) return slots_.data[id].number;
    if (fusion_.places.data[id].repeats > 0) {
      compute(id);
      return slots_.data[id].number;
    }
    const Action action = nodes_[id].shape == empty_list ? Action::uniform : Action::load;
    slots_.data[id] = {last_, length_};
    code_[length_] = encode({action, 0, nodes_[id].type, 0, operands_, 0, 0});
    operand_nodes_[operands_++] = id;
    return length_++;
  }

  constexpr void compute(NodeId id) {
    const Node& node = nodes_[id];
    int values[max_arity] = {};
    int arity = 0;
    for (; arity < max_arity && node.operands[arity] != no_node; ++arity) {
      values[arity] = value_of(node.operands[arity]);
    }
    // A reduction stores its operand's value, and the launcher combines what is stored.
    const bool reduces = kinds[node.op] == Kind::reduction;
    slots_.data[id] = {last_, reduces ? values[0] : length_};
    if (reduces) return;
    code_[length_++] =
        encode({Action::compute, node.op, node.type, arity, values[0], values[1], values[2]});
  }

  /// Instruction sets may round the maths functions differently. So a group's own size chooses
  /// among them, and a node has one value whatever else is in the plan.
  constexpr Index kernel(ListId space) {
    const ListId program = pool_.intern(code_, length_);
    Index large = 0;
    if (space != empty_list) {
      const Shape shape = read_shape(pool_.words.data, space);
      const Dim count = shape.count(0, shape.rank);
      large = !count.is_static() || count.offset > few_elements ? 1 : 0;
    }
    int k = 0;
    while (k < kernels.size && (kernels.data[k] != program || kernels.data[k + 1] != large)) k += 2;
    if (k == kernels.size) {
      kernels.push(program);
      kernels.push(large);
    }
    return k / 2;
  }

  WordPool& pool_;
  const Node* nodes_;
  const Fusion& fusion_;
  Vector<Slot> slots_;
  NodeId last_ = no_node;
  int length_ = 0;
  int operands_ = 0;
  Index code_[max_group_members + max_group_operands] = {};
  NodeId operand_nodes_[max_group_operands] = {};
};

/// Finds the nodes that have the same value and the same size in every call.
constexpr void mark_frozen(const Function& function, const Vector<Index>& updates,
                           const Vector<Node>& nodes, Fusion& fusion, Vector<Index>& frozen) {
  for (NodeId id = 1; id < nodes.size; ++id) {
    const Node& node = nodes.data[id];
    bool constant =
        !rules[node.op].varies;
    if (kinds[node.op] == Kind::input) {
      constant = node.attribute < function.frozen_inputs && updates.data[node.attribute] == no_node;
    }
    for (const NodeId operand : node.operands) {
      constant = constant && (operand == no_node || fusion.places.data[operand].frozen);
    }
    if (!constant || names_of(read_shape(function.graph.pool.words.data, node.shape)).count > 0) {
      continue;
    }
    fusion.places.data[id].frozen = true;
    frozen.push(id);
  }
}

/// Turns the function's word pool into its plan.
constexpr void compile(Function& function) {
  Graph& graph = function.graph;
  Pruned pruned(graph);
  Vector<Index> results;
  Vector<Index> updates;
  for (int i = 0; i < function.inputs.size; ++i) pruned.keep(function.inputs.data[i]);
  for (int i = 0; i < function.results.size; ++i)
    results.push(pruned.keep(function.results.data[i]));
  for (int i = 0; i < function.inputs.size; ++i) {
    const NodeId id = pruned.keep(function.updates.data[i]);
    updates.push(id == i + 1 ? no_node : id);
  }

  Fusion fusion(pruned);
  Vector<Index> frozen;
  if (function.frozen_inputs > 0) mark_frozen(function, updates, pruned.nodes, fusion, frozen);
  for (int i = 0; i < results.size; ++i) fusion.mark_output(static_cast<NodeId>(results.data[i]));
  for (int i = 0; i < updates.size; ++i) fusion.mark_output(static_cast<NodeId>(updates.data[i]));
  fusion.run();

  GroupWriter groups(graph.pool, pruned.nodes, fusion);
  for (NodeId id = 1; id < pruned.nodes.size; ++id) {
    if (fusion.places.data[id].group == id) groups.write(id);
  }

  Vector<Index>& words = graph.pool.words;
  Index sections[section_count] = {words.size};
  words.push(Index{3} * pruned.nodes.size);
  words.reserve(words.size + 3 * pruned.nodes.size);
  for (NodeId id = 0; id < pruned.nodes.size; ++id, words.size += 3) write_node(words.data + words.size, pruned.nodes.data[id]);
  Vector<Index> operand_lists, kernels(2);
  for (int k = 0; k < pruned.lists.size; ++k) operand_lists.push(pruned.lists.data[k]);
  const Vector<Index>* const lists[] = {
      &operand_lists, &results, &updates, &groups.records, &groups.kernels, &kernels, &frozen,
      &function.marks, &function.unsized, &graph.requirements, &graph.nonempty, &graph.spellings};
  for (int k = 1; k < section_count; ++k) {
    sections[k] = graph.pool.append(lists[k - 1]->data, lists[k - 1]->size);
  }
  for (const Index list : sections) words.push(list);
}

}  // namespace etch::detail::dsl
