// Gives each value the type that it has in memory. It runs only on graphs with 16-bit reals.
//
// Formulas and derivatives see floats alone: a 16-bit tensor is widened where it is read, and
// rounded where it is assigned. This pass takes those widenings out again. Loops read 16-bit
// operands as they are, and so do the kernels that say so. Views, and kernels that only move
// elements, then keep the type of their operands.
#pragma once

#include <etch/dsl/graph/function.hpp>
#include <etch/dsl/transforms/rewriter.hpp>

namespace etch::detail::dsl {

class StorageTypes : Rewriter {
 public:
  constexpr StorageTypes(Graph* target, const Ends& ends)
      : Rewriter(target, 1, target->nodes.size) {
    drops_aliases = true;
    for (int i = 0; i < ends.inputs.size; ++i) set(ends.inputs.data[i], ends.inputs.data[i]);
  }

  /// What an output becomes. It keeps its own type.
  constexpr NodeId operator()(NodeId root) {
    const auto make = [this](Value node, Vector<NodeId>& operands) {
      return retype(node, operands);
    };
    return as_declared(rewrite(root, [](NodeId /*id*/) { return no_node; }, make), root);
  }

 private:
  [[nodiscard]] constexpr DType type_of(NodeId id) const { return graph->nodes.data[id].type; }

  [[nodiscard]] constexpr NodeId as_declared(NodeId made, NodeId old) const {
    return cast({graph, made}, type_of(old)).id;
  }

  constexpr NodeId retype(Value old, Vector<NodeId>& operands) {
    Node node = old.node();
    const Kind kind = kinds[node.op];
    if (kind == Kind::pointwise) {
      const DType from = type_of(operands.data[0]);
      if (node.op == conversion && is_16_bit(from) &&
          (node.type == from || node.type == DType::f32)) {
        return operands.data[0];
      }
      if (node.attribute != 0) node.type = static_cast<DType>(std::exchange(node.attribute, 0));
    } else if (kind == Kind::view || (kind == Kind::kernel && moves_one_type(old, operands))) {
      node.type = type_of(operands.data[0]);
    } else if (kind == Kind::kernel && rules[node.op].with_16_bits != With16Bits::read) {
      for (int k = 0; k < operands.size; ++k)
        operands.data[k] = as_declared(operands.data[k], old.operand(k).id);
    }
    if (node.type == old.type()) return copy_node(old, operands);
    return graph->add_call(node, operands.data, operands.size);
  }

  [[nodiscard]] constexpr bool moves_one_type(Value old, const Vector<NodeId>& operands) const {
    bool same = rules[old.op()].with_16_bits == With16Bits::moved;
    for (int k = 1; same && k < operands.size; ++k)
      same = old.operand(k).type() != old.type() || !is_floating(old.type()) ||
             type_of(operands.data[k]) == type_of(operands.data[0]);
    return same;
  }
};

/// Appends the ends of the same function, in which each value has its type in memory.
constexpr void choose_storage_types(Graph* graph, const Ends& from, Ends& to) {
  StorageTypes types(graph, from);
  to.frozen_inputs = from.frozen_inputs;
  for (int i = 0; i < from.inputs.size; ++i) {
    to.inputs.push(from.inputs.data[i]);
    to.updates.push(types(from.updates.data[i]));
  }
  for (int i = 0; i < from.results.size; ++i) to.results.push(types(from.results.data[i]));
}

}  // namespace etch::detail::dsl
