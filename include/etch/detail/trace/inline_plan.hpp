// Copies a finished plan's nodes into the graph that is being traced.
//
// A transform of a captureless function has a plan of its own, for calls outside `jit`. Under
// `jit`, copying that costs far less than tracing the function and its derivative a second time.
#pragma once

#include <etch/detail/tree/leaves.hpp>

namespace etch::detail {

/// Whether a copy does what a second trace would. The leaves from `first_uncopied` on are those
/// that the function works on in place.
constexpr bool can_inline(dsl::PlanView plan, const dsl::Graph& graph, LeafSpan inputs,
                          std::size_t first_uncopied) {
  // A plan has lost the aliases, which an enclosing transform would need.
  if (graph.open_transforms > 0 || graph.autocast != DType::f32) return false;
  const std::span<const Index> marks = plan.section(dsl::Section::marks);
  for (std::size_t k = 1; k < marks.size(); k += 2) {
    if (marks[k] != dsl::unreached) return false;
  }
  // Nodes of the first two ops depend on the arguments of the function that they were traced in.
  // The third refers to a plan.
  const std::span<const Index> nodes = plan.section(dsl::Section::nodes);
  for (const Index *word = nodes.data(), *end = word + nodes.size(); word != end; word += 3) {
    const dsl::Opcode op = dsl::read_opcode(word);
    if (op == dsl::opcode<dsl::Unreached> || op == dsl::opcode<dsl::AllReduce> ||
        op == dsl::opcode<dsl::Repeat>)
      return false;
    if (is_16_bit(dsl::read_type(word))) return false;  // a graph would have it as a float
  }
  for (std::size_t k = first_uncopied; k < inputs.size(); ++k) {
    if (!plan.assigns(static_cast<int>(k))) continue;
    for (const LeafRef& other : inputs) {
      if (&other != &inputs[k] && other.handle == inputs[k].handle) return false;
    }
  }
  return true;
}

class PlanInliner {
 public:
  constexpr PlanInliner(dsl::PlanView plan, dsl::Graph* graph)
      : words_(plan.words), size_(plan.size), graph_(graph) {}

  /// Assigns the inputs that the plan does, and gives the results their values.
  constexpr void run(LeafSpan inputs, LeafSpan results) {
    const dsl::PlanView plan{words_, size_};
    dsl::NodeId count = 0;
    copies_.data[0] = dsl::no_node;
    for (const LeafRef& leaf : inputs) {
      const dsl::NodeId own = value_of(graph_, *leaf.handle, *leaf.info).id;
      copies_.data[++count] = own;
    }
    const Index* nodes = plan.section(dsl::Section::nodes).data();
    for (dsl::NodeId id = count + 1, end = plan.node_count(); id < end; ++id) {
      const dsl::NodeId own = copy(dsl::read_node(nodes + Index{3} * id));
      copies_.data[id] = own;
    }
    copy_conditions(plan);

    const Index* updates = plan.section(dsl::Section::updates).data();
    for (const LeafRef& leaf : inputs) {
      if (const Index id = *updates++; id != dsl::no_node)
        leaf.handle->become({graph_, copies_.data[id]});
    }
    const Index* values = plan.section(dsl::Section::results).data();
    for (const LeafRef& leaf : results) leaf.handle->become({graph_, copies_.data[*values++]});
    const std::span<const Index> marks = plan.section(dsl::Section::marks);
    for (std::size_t k = 0; k < marks.size(); k += 2) {
      const auto output = static_cast<std::size_t>(marks[k]);
      (output < inputs.size() ? inputs[output] : results[output - inputs.size()]).handle->mark =
          dsl::unreached;
    }
  }

 private:
  static constexpr int cached = 251;
  struct Known {
    Index list;
    dsl::ListId copy;
  };

  constexpr dsl::ListId copy_list(Index list) {
    const Index slot = list % cached;
    if (known_[slot].list != list) {
      const dsl::ListId own =
          graph_->pool.intern(words_ + list + 1, static_cast<int>(words_[list]));
      known_[slot] = {list, own};
    }
    return known_[slot].copy;
  }

  constexpr dsl::NodeId copy(dsl::Node node) {
    node.shape = copy_list(node.shape);
    if (dsl::rules[node.op].pooled) node.attribute = copy_list(node.attribute);
    if (node.operands[dsl::max_arity] == 0) {
      for (int k = 0; node.operands[k] != dsl::no_node; ++k)
        node.operands[k] = copies_.data[node.operands[k]];
      return graph_->add(node);
    }
    dsl::Vector<dsl::NodeId> operands;
    const Index* lists = dsl::PlanView{words_, size_}.section(dsl::Section::lists).data();
    for (const Index* id = lists + node.operands[dsl::max_arity]; *id != dsl::no_node; ++id)
      operands.push(copies_.data[*id]);
    return graph_->add_call(node, operands.data, operands.size);
  }

  /// What the plan asks of a call's sizes, and the names of those.
  constexpr void copy_conditions(dsl::PlanView plan) {
    for (const Index word : plan.section(dsl::Section::requirements))
      graph_->requirements.push(word);
    for (const Index shape : plan.section(dsl::Section::nonempty))
      graph_->nonempty.push(copy_list(shape));
    graph_->extents.adopt(plan.definitions());
    const std::span<const Index> spellings = plan.section(dsl::Section::spellings);
    for (std::size_t k = 0; k < spellings.size(); ++k) {
      graph_->spell(spellings[k], &spellings[k + 1]);
      while (spellings[k] != 0) ++k;
    }
  }

  const Index* words_;
  int size_;
  dsl::Graph* graph_;
  dsl::Table<dsl::NodeId, dsl::max_nodes> copies_;
  Known known_[cached] = {};
};

}  // namespace etch::detail
