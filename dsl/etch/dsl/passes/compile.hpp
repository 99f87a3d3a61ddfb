// From a traced graph to a plan: prune, group, merge, and write.
#pragma once

#include <etch/dsl/graph/function.hpp>
#include <etch/dsl/passes/group_writer.hpp>
#include <etch/dsl/passes/grouping.hpp>
#include <etch/dsl/passes/prune.hpp>

namespace etch::detail::dsl {

/// Finds the nodes that have the same value and the same size in every call.
constexpr void mark_frozen(const Function& function, const Vector<Index>& updates, Fusion& fusion,
                           Vector<Index>& frozen) {
  for (NodeId id = 1; id < fusion.nodes.size; ++id) {
    const Node node = fusion.nodes.data[id];
    bool constant = !rules[node.op].varies;
    if (kinds[node.op] == Kind::input)
      constant = node.attribute < function.frozen_inputs && updates.data[node.attribute] == no_node;
    for (int k = 0; const NodeId operand = fusion.operand(id, k); ++k)
      constant = constant && fusion.places.data[operand].frozen;
    if (!constant || names_of(read_shape(function.graph.pool.words.data, node.shape)).count > 0)
      continue;
    fusion.places.data[id].frozen = true;
    frozen.push(id);
  }
}

constexpr ListId write_nodes(Vector<Index>& words, const Fusion& fusion) {
  const ListId list = words.size;
  const int count = fusion.nodes.size;
  Index* const to = words.extend(1 + 3 * count);
  to[0] = Index{3} * count;
  for (NodeId id = 0; id < count; ++id) write_node(to, 1 + 3 * id, fusion.nodes.data[id]);
  return list;
}

constexpr void compile_with(Function& function, Fusion& fusion) {
  Graph& graph = function.graph;
  Pruning pruning(graph, fusion);
  Vector<Index> results;
  Vector<Index> updates;
  int assignments = 0;
  for (int i = 0; i < function.inputs.size; ++i) pruning.keep(function.inputs.data[i]);
  for (int i = 0; i < function.results.size; ++i)
    results.push(pruning.keep(function.results.data[i]));
  for (int i = 0; i < function.inputs.size; ++i) {
    const NodeId id = pruning.keep(function.updates.data[i]);
    updates.push(id == i + 1 ? no_node : id);
    if (id != i + 1) ++assignments;
  }

  Vector<Index> frozen;
  if (function.frozen_inputs > 0) mark_frozen(function, updates, fusion, frozen);
  Grouping grouping(fusion);
  for (int i = 0; i < results.size; ++i)
    grouping.mark_output(static_cast<NodeId>(results.data[i]), false);
  for (int i = 0; i < updates.size; ++i)
    grouping.mark_output(static_cast<NodeId>(updates.data[i]), true);
  grouping.run();
  Merging(fusion, assignments).run();
  const GroupWriter groups(graph.pool, fusion, function.is_small);

  Vector<Index> operand_lists;
  for (int i = 0; i < fusion.lists.size; ++i) operand_lists.push(fusion.lists.data[i]);
  const Vector<Index>* const lists[] = {
      &operand_lists,  &results,        &updates,        &groups.records,   &groups.functions,
      &groups.kernels, &frozen,         &function.marks, &function.unsized, &graph.requirements,
      &graph.nonempty, &graph.spellings};
  Index sections[section_count] = {write_nodes(graph.pool.words, fusion)};
  for (int k = 1; k < section_count; ++k)
    sections[k] = graph.pool.append(lists[k - 1]->data, lists[k - 1]->size);
  for (const Index list : sections) graph.pool.words.push(list);
}

/// Turns the function's word pool into its plan.
constexpr void compile(Function& function) {
  auto* fusion = new Fusion(function.graph.pool);  // it is too large for a stack
  compile_with(function, *fusion);
  delete fusion;
}

}  // namespace etch::detail::dsl
