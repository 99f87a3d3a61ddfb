// Runs or traces the step of `scan` and `vmap`.
#pragma once

#include <etch/detail/trace/call.hpp>
#include <etch/detail/tree/rows.hpp>
#include <etch/dsl/transforms/batching.hpp>
#include <etch/dsl/transforms/purity.hpp>

namespace etch::detail {

enum class Walk : std::uint8_t { forward, backward, all_at_once };

/// The tensors around a step. It reads `carry` and `x`, and assigns `carry` and `y`.
struct StepLeaves {
  LeafSpan carry;
  LeafSpan x;
  LeafSpan y;
  LeafSpan xs;
  LeafSpan ys;
};

/// Unless this is inline, g++ at -O0 generates it even for a step that is only traced.
template <class Step>
inline void run_steps(const Step& step, Walk walk, const StepLeaves& leaves) {
  const Index count = count_rows(leaves.xs);
  if (count == 0) size_stacks(leaves.ys, {leaves.xs, leaves.carry});
  for (Index k = 0; k < count; ++k) {
    const Index row = walk == Walk::backward ? count - 1 - k : k;
    take_row(leaves.xs, row, leaves.x);
    step();
    if (k == 0) size_stacks(leaves.ys, {leaves.xs.first(1), leaves.y});
    put_row(leaves.y, row, leaves.ys);
  }
}

constexpr void append_nodes(dsl::Graph* graph, LeafSpan leaves, dsl::Vector<dsl::NodeId>& nodes) {
  for (const LeafRef& leaf : leaves) nodes.push(value_of(graph, *leaf.handle, *leaf.info).id);
}

/// Traces a step on new placeholders, which are the graph's next nodes. `outputs` gains the next
/// carries, and then the step's results.
template <class Step>
constexpr void trace_step(const Step& step, dsl::Graph* graph, const StepLeaves& leaves,
                          dsl::Vector<dsl::NodeId>& outputs) {
  for (const LeafSpan arguments : {leaves.carry, leaves.x}) {
    for (const LeafRef& leaf : arguments)
      leaf.handle->become(
          dsl::placeholder(graph, leaf.info->type, graph->pool.intern(leaf.info->shape)));
  }
  step();
  append_nodes(graph, leaves.carry, outputs);
  append_nodes(graph, leaves.y, outputs);
}

constexpr void refuse_assigned_captures(const dsl::TwoTraces& traces,
                                        const dsl::Vector<dsl::NodeId>& first,
                                        const dsl::Vector<dsl::NodeId>& second) {
  bool pure = !traces.second_computes_anew();
  for (int k = 0; k < first.size; ++k) pure = pure && traces.agree(first.data[k], second.data[k]);
  if (!pure) advice::the_body_of_scan_or_vmap_assigns_a_capture_so_put_that_in_the_carry();
}

/// `inputs` has the first carries and the sequences, whose placeholders begin at `first`.
constexpr void finish_scan(dsl::LoopBuilder& loop, dsl::Value first,
                           const dsl::Vector<dsl::NodeId>& inputs,
                           const dsl::Vector<dsl::NodeId>& outputs, const StepLeaves& leaves) {
  const auto value = [&](dsl::NodeId id) { return dsl::Value{first.graph, id}; };
  const auto carries = static_cast<int>(leaves.carry.size());
  for (int k = 0; k < inputs.size; ++k) {
    if (k < carries)
      loop.add_carry(value(first.id + k), value(inputs.data[k]), value(outputs.data[k]));
    if (k >= carries) loop.add_sequence(value(first.id + k), value(inputs.data[k]));
  }
  for (int k = carries; k < outputs.size; ++k) loop.add_stack(value(outputs.data[k]));
  loop.finish();
  int carry = 0;
  for (const LeafRef& leaf : leaves.carry) leaf.handle->become(loop.final(carry++));
  int stack = 0;
  for (const LeafRef& leaf : leaves.ys) leaf.handle->become(loop.stack(stack++));
}

constexpr void finish_vmap(const dsl::Dim& size, dsl::Value first,
                           const dsl::Vector<dsl::NodeId>& inputs,
                           const dsl::Vector<dsl::NodeId>& outputs, const StepLeaves& leaves) {
  dsl::Batcher batcher(first.graph, first.id, first.graph->nodes.size, size);
  for (int k = 0; k < inputs.size; ++k) batcher.set(first.id + k, inputs.data[k]);
  const dsl::NodeId* output = outputs.data;
  for (const LeafRef& leaf : leaves.ys) leaf.handle->become(batcher.full(*output++));
}

/// If all the arguments are constants, only the step's results can show the graph.
template <class Step>
constexpr dsl::Graph* graph_of_step(const Step& step, const StepLeaves& leaves) {
  dsl::Graph* graph = nullptr;
  if (find_graph(leaves.xs, graph) || find_graph(leaves.carry, graph)) return graph;
  const std::size_t count = leaves.carry.size();
  auto* starts = new Handle[count + 1];
  for (std::size_t k = 0; k < count; ++k) starts[k] = *leaves.carry[k].handle;
  step();
  if (!find_graph(leaves.y, graph) && !find_graph(leaves.carry, graph))
    advice::pass_the_transform_an_argument_that_comes_from_an_argument_of_jit();
  for (std::size_t k = 0; k < count; ++k) *leaves.carry[k].handle = starts[k];
  delete[] starts;
  return graph;
}

/// `may_assign` is false for a step that is known to leave its captures alone.
template <class Step>
constexpr void trace_steps(const Step& step, Walk walk, bool may_assign, const StepLeaves& leaves) {
  dsl::Graph* graph = graph_of_step(step, leaves);
  dsl::Vector<dsl::NodeId> inputs;
  append_nodes(graph, leaves.carry, inputs);
  append_nodes(graph, leaves.xs, inputs);
  const dsl::NodeId trial = graph->nodes.size;
  dsl::Vector<dsl::NodeId> trial_outputs;
  if (may_assign) trace_step(step, graph, leaves, trial_outputs);

  const dsl::Dim steps = leaves.xs[0].info->shape.dims[0];
  dsl::LoopBuilder loop(graph, steps, walk == Walk::backward);
  const dsl::Value first{graph, graph->nodes.size};
  dsl::Vector<dsl::NodeId> outputs;
  trace_step(step, graph, leaves, outputs);
  if (may_assign)
    refuse_assigned_captures({*graph, trial, first.id, inputs.size}, trial_outputs, outputs);
  if (walk == Walk::all_at_once) {
    finish_vmap(steps, first, inputs, outputs, leaves);
  } else {
    finish_scan(loop, first, inputs, outputs, leaves);
  }
}

template <class Step>
constexpr void walk_steps(const Step& step, Walk walk, bool may_assign, const StepLeaves& leaves) {
  if (__builtin_is_constant_evaluated()) {
    trace_steps(step, walk, may_assign, leaves);
  } else {
    run_steps(step, walk, leaves);
  }
}

/// Assigns a tree tensor by tensor, from one that has its type or converts to that.
template <class Tree, class Source>
constexpr void assign_tree(LeafSpan leaves, const Source& source) {
  const auto& converted = recast<Tree>(source);
  copy_leaves(leaves, Leaves<leaf_count<Tree>>(converted).all());
}

}  // namespace etch::detail
