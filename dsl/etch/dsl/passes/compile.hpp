// From a traced graph to a plan: prune, group, merge, and write.
#pragma once

#include <etch/dsl/graph/function.hpp>
#include <etch/dsl/passes/group_writer.hpp>
#include <etch/dsl/passes/grouping.hpp>
#include <etch/dsl/passes/loops.hpp>
#include <etch/dsl/passes/prune.hpp>
#include <etch/dsl/passes/storage.hpp>

namespace etch::detail::dsl {

/// Finds the nodes that have the same value and the same size in every call. In a loop's body,
/// that is at every step, and no size changes.
constexpr void mark_frozen(const Graph& graph, const Ends& ends, const Vector<Index>& updates,
                           bool is_body, Fusion& fusion, Vector<Index>& frozen) {
  Names fixed_names{};
  for (NodeId id = 1; id < fusion.nodes.size; ++id) {
    const Node node = fusion.nodes.data[id];
    const bool is_input = kinds[node.op] == Kind::input;
    bool constant = !rules[node.op].varies;
    if (is_input)
      constant = node.attribute < ends.frozen_inputs && updates.data[node.attribute] == no_node;
    for (int k = 0; const NodeId operand = fusion.operand(id, k); ++k)
      constant = constant && fusion.places.data[operand].frozen;
    if (!constant) continue;
    const Names names = is_body ? Names{}
                                : names_of(read_shape(graph.pool.words.data, node.shape),
                                           graph.extents.definitions());
    for (int k = 0; k < names.count; ++k) {
      if (is_input) fixed_names.add(named(names.ids[k]), {});
      constant = constant && fixed_names.has(names.ids[k]);
    }
    if (!constant) continue;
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

class Planner {
 public:
  constexpr explicit Planner(Function& function) : function_(function), graph_(function.graph) {}

  constexpr void run() {
    if (graph_.has_loops) {
      const auto write_body = [this](const Ends& ends) { return write_plan(ends, true); };
      LoopLowering(&graph_, 1, write_body).run(function_);
    }
    write_plan(function_, false);
    const Definitions definitions = graph_.extents.definitions();
    share(Section::functions, lists_.functions.data, lists_.functions.size);
    share(Section::kernels, lists_.kernels.data, lists_.kernels.size);
    share(Section::requirements, graph_.requirements.data, graph_.requirements.size);
    share(Section::spellings, graph_.spellings.data, graph_.spellings.size);
    share(Section::definitions, definitions.words, definitions.size);
    append(Section::marks, function_.marks);
    append(Section::unsized, function_.unsized);
    append(Section::trees, function_.trees);
    append(Section::nonempty, graph_.nonempty);
    end_plan();
  }

 private:
  /// Writes the sections that are a plan's own. For a body, it ends the plan, and says where.
  constexpr int write_plan(const Ends& ends, bool is_body) {
    auto* fusion = new Fusion(graph_.pool);  // it is too large for a stack
    if (graph_.has_16_bits) {
      Ends stored;
      choose_storage_types(&graph_, ends, stored);
      write_with(*fusion, stored, is_body);
    } else {
      write_with(*fusion, ends, is_body);
    }
    delete fusion;
    if (!is_body) return 0;
    end_plan();
    body_ends_.push(graph_.pool.words.size);
    return graph_.pool.words.size;
  }

  constexpr void write_with(Fusion& fusion, const Ends& ends, bool is_body) {
    Pruning pruning(graph_, fusion);
    Vector<Index> results;
    Vector<Index> updates;
    int assignments = 0;
    for (int i = 0; i < ends.inputs.size; ++i) pruning.keep_as_input(ends.inputs.data[i]);
    for (int i = 0; i < ends.results.size; ++i) results.push(pruning.keep(ends.results.data[i]));
    for (int i = 0; i < ends.inputs.size; ++i) {
      const NodeId id = pruning.keep(ends.updates.data[i]);
      updates.push(id == i + 1 ? no_node : id);
      if (id != i + 1) ++assignments;
    }
    Vector<Index> frozen;
    if (ends.frozen_inputs > 0) mark_frozen(graph_, ends, updates, is_body, fusion, frozen);

    Grouping grouping(fusion);
    for (int i = 0; i < results.size; ++i)
      grouping.mark_output(static_cast<NodeId>(results.data[i]), false);
    for (int i = 0; i < updates.size; ++i)
      grouping.mark_output(static_cast<NodeId>(updates.data[i]), true);
    grouping.run();
    Merging(fusion, assignments).run();
    const Worth worth = is_body ? Worth::all : function_.is_small ? Worth::none : Worth::the_larger;
    const GroupWriter groups(graph_.pool, fusion, lists_, worth);

    Vector<Index> operand_lists;
    for (int i = 0; i < fusion.lists.size; ++i) operand_lists.push(fusion.lists.data[i]);
    sections_[static_cast<int>(Section::nodes)] = write_nodes(graph_.pool.words, fusion);
    append(Section::lists, operand_lists);
    append(Section::results, results);
    append(Section::updates, updates);
    append(Section::groups, groups.records);
    append(Section::frozen, frozen);
  }

  constexpr void append(Section section, const Vector<Index>& items) {
    sections_[static_cast<int>(section)] = graph_.pool.append(items.data, items.size);
  }

  /// The bodies have this section in common with the function.
  constexpr void share(Section section, const Index* items, int count) {
    const ListId list = graph_.pool.append(items, count);
    sections_[static_cast<int>(section)] = list;
    for (int k = 0; k < body_ends_.size; ++k)
      graph_.pool.words.data[body_ends_.data[k] - section_count + static_cast<int>(section)] = list;
  }

  constexpr void end_plan() {
    for (const Index list : sections_) graph_.pool.words.push(list);
  }

  Function& function_;
  Graph& graph_;
  KernelLists lists_;
  Vector<int> body_ends_;
  Index sections_[section_count] = {};
};

/// Turns the function's word pool into its plan.
constexpr void compile(Function& function) { Planner(function).run(); }

}  // namespace etch::detail::dsl
