// From a traced graph to a plan: prune, group, merge, and write.
#pragma once

#include <etch/dsl/graph/function.hpp>
#include <etch/dsl/passes/group_writer.hpp>
#include <etch/dsl/passes/prune.hpp>

namespace etch::detail::dsl {

/// Finds the nodes that have the same value and the same size in every call.
constexpr void mark_frozen(const Function& function, const Vector<Index>& updates,
                           const Nodes& graph, Place* places, Vector<Index>& frozen) {
  for (NodeId id = 1; id < graph.nodes.size; ++id) {
    const Node& node = graph.nodes.data[id];
    bool constant = !rules[node.op].varies;
    if (kinds[node.op] == Kind::input)
      constant = node.attribute < function.frozen_inputs && updates.data[node.attribute] == no_node;
    for (const NodeId* operand = graph.operands_of(node); *operand != no_node; ++operand)
      constant = constant && places[*operand].frozen;
    if (!constant || names_of(read_shape(function.graph.pool.words.data, node.shape)).count > 0)
      continue;
    places[id].frozen = true;
    frozen.push(id);
  }
}

constexpr ListId write_nodes(Vector<Index>& words, const Vector<Node>& nodes) {
  const ListId list = words.size;
  words.reserve_more(1 + 3 * nodes.size);
  words.push(Index{3} * nodes.size);
  for (NodeId id = 0; id < nodes.size; ++id, words.size += 3)
    write_node(words.data + words.size, nodes.data[id]);
  return list;
}

/// Turns the function's word pool into its plan.
constexpr void compile(Function& function) {
  Graph& graph = function.graph;
  Pruned pruned(graph);
  Vector<Index> results;
  Vector<Index> updates;
  int assignments = 0;
  for (int i = 0; i < function.inputs.size; ++i) pruned.keep(function.inputs.data[i]);
  for (int i = 0; i < function.results.size; ++i)
    results.push(pruned.keep(function.results.data[i]));
  for (int i = 0; i < function.inputs.size; ++i) {
    const NodeId id = pruned.keep(function.updates.data[i]);
    updates.push(id == i + 1 ? no_node : id);
    if (id != i + 1) ++assignments;
  }

  Spaces spaces(graph.pool);
  Grouping grouping(pruned, spaces);
  Vector<Index> frozen;
  if (function.frozen_inputs > 0)
    mark_frozen(function, updates, pruned, grouping.places.data, frozen);
  for (int i = 0; i < results.size; ++i)
    grouping.mark_output(static_cast<NodeId>(results.data[i]), false);
  for (int i = 0; i < updates.size; ++i)
    grouping.mark_output(static_cast<NodeId>(updates.data[i]), true);
  grouping.run();
  Merging(pruned, spaces, grouping, assignments).run();
  const GroupWriter groups(graph.pool, pruned, spaces, grouping);

  Vector<Index> operand_lists;
  for (int i = 0; i < pruned.lists.size; ++i) operand_lists.push(pruned.lists.data[i]);
  const Vector<Index>* const lists[] = {
      &operand_lists,  &results, &updates,        &groups.records,   &groups.functions,
      &groups.kernels, &frozen,  &function.marks, &function.unsized, &graph.requirements,
      &graph.nonempty, &graph.spellings};
  Index sections[section_count] = {write_nodes(graph.pool.words, pruned.nodes)};
  for (int k = 1; k < section_count; ++k)
    sections[k] = graph.pool.append(lists[k - 1]->data, lists[k - 1]->size);
  for (const Index list : sections) graph.pool.words.push(list);
}

}  // namespace etch::detail::dsl
