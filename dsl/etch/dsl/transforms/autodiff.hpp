// Forward and reverse mode. Each adds ordinary nodes to the graph, so they nest to any order.
#pragma once

#include <etch/dsl/transforms/loop_derivatives.hpp>

namespace etch::detail::dsl {

/// Sweeps back over a new copy of a checkpoint's function. The copy reads its arguments only once a
/// cotangent has come, so it is neither shared with the first one nor computed early.
constexpr void pull_through_checkpoint(Sweep& sweep, Value call) {
  Graph* graph = call.graph;
  Vector<NodeId> results;
  find_reached_results(sweep, call, results);
  if (results.size == 0) return;
  const Value token = sweep.derivative({graph, results.data[0]});
  const Value region = region_of(call);
  const int count = placeholder_count(region);
  const NodeId first = graph->nodes.size;
  Vector<NodeId> arguments;
  Vector<NodeId> variables;
  for (int k = 0; k < count; ++k) {
    arguments.push(variable(after(call.operand(k), token)).id);
    variables.push(sweep.is_active(call.operand(k)) ? arguments.data[k] : no_node);
  }
  Replay copy(region, arguments.data);
  const auto copy_of = [&](int r) {
    return copy(
        region.operand(count + static_cast<int>(graph->nodes.data[results.data[r]].attribute)).id);
  };
  for (int r = 0; r < results.size; ++r) copy_of(r);
  Sweep inner(graph, first, graph->nodes.size, variables.data, count);
  for (int r = 0; r < results.size; ++r)
    inner.seed(copy_of(r), sweep.derivative({graph, results.data[r]}));
  inner.reverse();
  for (int k = 0; k < count; ++k) {
    const Value argument{graph, variables.data[k]};
    if (inner.reaches(argument)) sweep.seed(call.operand(k), inner.derivative(argument));
  }
}

/// A checkpoint's tangents follow its values, and need nothing of the call.
constexpr void push_through_call(Sweep& sweep, Value call) {
  if (kinds[call.op()] == Kind::loop) LoopDerivative(sweep, call).push();
}

constexpr void pull_through_call(Sweep& sweep, Value call) {
  if (kinds[call.op()] == Kind::loop) {
    LoopDerivative(sweep, call).pull();
  } else {
    pull_through_checkpoint(sweep, call);
  }
}

}  // namespace etch::detail::dsl
