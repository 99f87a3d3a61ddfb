// Proves that a user's derivative rule is linear in its tangents. A sweep over any other rule
// would silently use its slope at zero.
#pragma once

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

/// How the nodes of a rule depend on its tangents.
class Linearity {
 public:
  /// No node before the first tangent depends on one.
  constexpr Linearity(Graph* graph, const Vector<NodeId>& tangents)
      : graph_(graph), first_(tangents.data[0]), forms_(graph->nodes.size - first_) {
    for (int k = 0; k < tangents.size; ++k) forms_.data[tangents.data[k] - first_] = Form::linear;
    for (NodeId id = first_; id < graph->nodes.size; ++id) {
      Form& form = forms_.data[id - first_];
      if (form == Form::fixed) form = derive(id);
    }
  }

  [[nodiscard]] constexpr bool holds_for(NodeId result) const {
    return form_of(result) == Form::linear || form_of(result) == Form::zero;
  }

 private:
  enum class Form : std::uint8_t {
    fixed,  // it does not depend on them
    zero,   // and is known to be 0
    linear,
    stopped,  // linear, but behind an op without a derivative, where no sweep sees it
    other,
  };

  [[nodiscard]] constexpr Form form_of(NodeId id) const {
    if (id >= first_) return forms_.data[id - first_];
    return is_zero({graph_, id}) ? Form::zero : Form::fixed;
  }

  [[nodiscard]] constexpr Form derive(NodeId id) const {
    const Node& node = graph_->nodes.data[id];
    if (is_zero({graph_, id})) return Form::zero;
    const Rules& rule = rules[node.op];
    if (rule.derivative == Derivative::region) {  // its own rule shows the sweeps what is behind it
      const Form value = form_of(node.operands[0]);
      return value == Form::stopped ? Form::linear : value;
    }
    const Linear linear = rule.linear;
    int counts[5] = {};
    const auto count = [&](Form form) { return counts[static_cast<int>(form)]; };
    const NodeId* operands = graph_->operands_of(node);
    for (int k = 0; operands[k] != no_node; ++k) {
      Form form = form_of(operands[k]);
      const bool real = is_floating(graph_->nodes.data[operands[k]].type);
      if (linear == Linear::in_none || (linear == Linear::in_first && k > 0) ||
          !is_floating(node.type) || !real) {
        if (form >= Form::linear) return Form::other;
        if (!real && is_floating(node.type)) continue;  // a condition is no term of a sum
        form = Form::fixed;
      }
      ++counts[static_cast<int>(form)];
    }
    const int varying = count(Form::linear) + count(Form::stopped);
    const bool sums = linear == Linear::in_all;
    if (count(Form::other) > 0 || (sums ? varying > 0 && count(Form::fixed) > 0 : varying > 1))
      return Form::other;
    if (varying > 0)
      return count(Form::stopped) > 0 || rule.derivative == Derivative::none ? Form::stopped
                                                                             : Form::linear;
    return count(Form::zero) > 0 && !(sums && count(Form::fixed) > 0) ? Form::zero : Form::fixed;
  }

  Graph* graph_;
  NodeId first_;
  Vector<Form> forms_;
};

}  // namespace etch::detail::dsl
