// Attention and its gradient, each as one kernel that never stores the scores.
#pragma once

#include <etch/dsl/primitives/attention_formula.hpp>
#include <etch/dsl/primitives/structure.hpp>
#include <initializer_list>

namespace etch::detail::dsl {

/// As `Graph::add_call`, but a call with many operands is shared too.
constexpr Value shared_call(Graph* graph, const Node& node, const Vector<NodeId>& operands) {
  NodeId newest = no_node;
  for (int k = 0; k < operands.size; ++k)
    newest = operands.data[k] > newest ? operands.data[k] : newest;
  for (Value other{graph, newest + 1}; other.id < graph->nodes.size; ++other.id) {
    bool same = other.op() == node.op && other.attribute() == node.attribute;
    for (int k = 0; same && k < operands.size; ++k) same = other.operand(k).id == operands.data[k];
    if (same) return other;
  }
  return {graph, graph->add_call(node, operands.data, operands.size)};
}

template <Derivative D>
struct Attending : Primitive<Kind::kernel, D, AttentionForm> {
  static constexpr With16Bits with_16_bits = With16Bits::read;

  static constexpr Value batch(const Batch& b) {
    Graph* graph = b.y.graph;
    const AttentionForm form = parameters_of<Attending>(b.y);
    Vector<NodeId> operands;
    for (int k = 0; k < b.count; ++k) {
      const bool broadcasts = k >= AttentionForm::mask && k < form.operand_count();
      operands.push(broadcasts ? b.aligned(k).id : b.full(k).id);
    }
    const Value call =
        shared_call(graph, {b.y.op(), b.y.type(), b.shape(), b.y.attribute(), {}}, operands);
    for (int r = 1; r < (b.count == form.operand_count() ? 2 : 3); ++r)
      add_result(call, r, b.y.type(), with_leading_axis(result_of(b.y, r), b.size));
    return call;
  }

  static Misfit misfit(const Shape& query, const Shape& /*result*/, const AttentionForm& form,
                       const auto& size_of) {
    const Index heads = size_of(query.dims[query.rank - 3]);
    const Index key_heads = size_of(form.key_heads);
    if (heads == key_heads || (heads > 0 && key_heads > 0 && heads % key_heads == 0)) return {};
    return {"attention", "the key's heads do not divide the query's"};
  }

  static void describe(auto& text, const AttentionForm& form) {
    if (form.causal) text.word("causal");
    if (form.drops) text.word("dropout");
  }
};

/// The operands of `Attention`, its two results and the first one's cotangent, to the cotangents of
/// the query, the key and the value.
struct AttentionGradient : Attending<Derivative::none> {
  static constexpr const char* name = "attention_gradient";
};

/// Its second result is [..., heads, queries, 2]: each query's largest score, and what makes its
/// weights add up to 1. From those the gradient computes the weights again.
struct Attention : Attending<Derivative::both> {
  static constexpr const char* name = "attention";

  static constexpr Value tangent(Value y, int k, Value d) {
    if (y.op() != opcode<Attention>) return {};
    return AttentionFormula(y, parameters_of<Attention>(y)).tangent(k, d);
  }

  static constexpr Value transpose(Value y, int k, Value d) {
    const AttentionForm form = parameters_of<Attention>(y);
    if (k == AttentionForm::mask) return AttentionFormula(y, form).cotangent(k, d);
    Vector<NodeId> operands;
    for (int j = 0; j < form.operand_count(); ++j) operands.push(y.operand(j).id);
    for (const Value more : {y, result_of(y, 1), d}) operands.push(more.id);
    const Node node{
        opcode<AttentionGradient>, y.type(), y.operand(0).shape_id(), y.attribute(), {}};
    const Value call = shared_call(y.graph, node, operands);
    for (int r = 1; r < 3; ++r) add_result(call, r, y.type(), y.operand(r).shape_id());
    if (y.graph->open_transforms == 0) return result_of(call, k);
    return with_derivatives_of(AttentionFormula(y, form).cotangent(k, d), result_of(call, k));
  }
};

}  // namespace etch::detail::dsl
