// Makes closed regions, and their calls, from nodes that have been traced in the open.
#pragma once

#include <etch/dsl/transforms/rewriter.hpp>

namespace etch::detail::advice {

// Not constexpr, so a call stops the tracing, and the compiler's message quotes it.
inline void all_reduce_mean_cannot_run_inside_scan_or_vmap() {}

}  // namespace etch::detail::advice

namespace etch::detail::dsl {

/// Values from outside a closed region, each with its placeholder.
struct Captures {
  Vector<NodeId> values;
  Vector<NodeId> placeholders;

  constexpr NodeId add(Value value, Value inside) {
    values.push(value.id);
    placeholders.push(inside.id);
    return inside.id;
  }

  /// What the region reads in place of a value. Rules simplify constants and broadcasts, so those
  /// stay in sight.
  constexpr NodeId read(Value value) {
    if (kinds[value.op()] == Kind::constant) return value.id;
    if (is_stretched(value))
      return broadcast({value.graph, read(value.operand(0))}, value.shape_id()).id;
    for (int k = 0; k < values.size; ++k) {
      if (values.data[k] == value.id) return placeholders.data[k];
    }
    return add(value, placeholder_like(value));
  }

  constexpr void append_to(Vector<NodeId>& operands, Vector<NodeId>& ends) const {
    for (int k = 0; k < values.size; ++k) {
      operands.push(values.data[k]);
      ends.push(placeholders.data[k]);
    }
  }
};

/// Gives each real among `results` a derivative that computes the nodes from `first` on again.
constexpr void checkpoint_results(Graph* graph, NodeId first, Vector<NodeId>& results) {
  const auto is_inside = [&](NodeId id) {
    return id >= first && is_floating(graph->nodes.data[id].type);
  };
  Rewriter body(graph, first, graph->nodes.size);
  Captures captures;
  const auto stand_in = [&](NodeId id) {
    return id < first ? captures.read({graph, id}) : no_node;
  };
  Vector<NodeId> closed;
  for (int k = 0; k < results.size; ++k) {
    if (is_inside(results.data[k])) closed.push(body.rewrite(results.data[k], stand_in, copy_node));
  }
  if (captures.values.size == 0) return;
  Vector<NodeId> operands;
  Vector<NodeId> ends;
  captures.append_to(operands, ends);
  for (int k = 0; k < closed.size; ++k) ends.push(closed.data[k]);
  const Value call = recompute(close_region(graph, ends, operands.size), operands);
  for (int k = 0, number = 0; k < results.size; ++k) {
    if (is_inside(results.data[k]))
      results.data[k] = checkpointed({graph, results.data[k]}, call, number++).id;
  }
}

/// Makes a loop of a step that has been traced from its first placeholder on. What does not depend
/// on a placeholder is computed once, before the loop.
class LoopBuilder {
 public:
  constexpr LoopBuilder(Graph* graph, const Dim& steps, bool reversed)
      : graph_(graph), first_(graph->nodes.size), steps_(steps), reversed_(reversed) {}

  /// Gives the carry's number.
  constexpr int add_carry(Value argument, Value start, Value next) {
    carries_.add(start, argument);
    nexts_.push(next.id);
    return nexts_.size - 1;
  }

  /// `argument` is each position of the first axis of `all` in turn.
  constexpr void add_sequence(Value argument, Value all) { given_.add(all, argument); }

  /// Gives the stack's number.
  constexpr int add_stack(Value each) {
    stacks_.push(each.id);
    return stacks_.size - 1;
  }

  /// For any other node of the step, `recorded(id)` may give its values at all steps.
  template <class Recorded>
  constexpr void finish(const Recorded& recorded) {
    Rewriter body(graph_, first_, graph_->nodes.size);
    Vector<bool> varies(body.end - first_);
    find_varying(varies);
    Vector<NodeId> operands;
    Vector<NodeId> ends;
    for (int k = 0; k < nexts_.size; ++k) {
      operands.push(carries_.values.data[k]);
      ends.push(placeholder_like({graph_, carries_.placeholders.data[k]}).id);
      body.set(carries_.placeholders.data[k], ends.data[k]);
    }
    Captures sequences;
    Captures captures;
    const auto stand_in = [&](NodeId id) {
      if (id < first_ || !varies.data[id - first_]) return captures.read({graph_, id});
      Value all = recorded(id);
      for (int k = 0; k < given_.values.size; ++k) {
        if (given_.placeholders.data[k] == id) all = {graph_, given_.values.data[k]};
      }
      return all.id == no_node ? no_node : sequences.add(all, placeholder_like({graph_, id}));
    };
    for (Vector<NodeId>* roots : {&nexts_, &stacks_}) {
      for (int k = 0; k < roots->size; ++k)
        roots->data[k] = body.rewrite(roots->data[k], stand_in, copy_node);
    }
    sequences.append_to(operands, ends);
    captures.append_to(operands, ends);
    for (int k = 0; k < nexts_.size; ++k) ends.push(nexts_.data[k]);
    const Value region = close_region(graph_, ends, operands.size);
    const LoopSignature signature{region.id, nexts_.size, sequences.values.size, reversed_, steps_};
    call_ = Loop::make(signature, graph_, operands).call.id;
  }

  constexpr void finish() {
    finish([](NodeId /*id*/) { return Value{}; });
  }

  // These two serve once it is finished.

  [[nodiscard]] constexpr Value final(int k) const { return Loop({graph_, call_}).final(k); }

  [[nodiscard]] constexpr Value stack(int k) const {
    return Loop({graph_, call_}).stacked({graph_, stacks_.data[k]});
  }

 private:
  constexpr void find_varying(Vector<bool>& varies) const {
    for (int k = 0; k < varies.size; ++k) {
      const Node node = graph_->nodes.data[first_ + k];
      if (rules[node.op].collective) advice::all_reduce_mean_cannot_run_inside_scan_or_vmap();
      bool own = kinds[node.op] == Kind::placeholder;
      for (const NodeId* x = graph_->operands_of(node); !own && *x != no_node; ++x)
        own = *x >= first_ && varies.data[*x - first_];
      varies.data[k] = own;
    }
  }

  Graph* graph_;
  NodeId first_;
  Dim steps_;
  bool reversed_;
  Captures carries_;
  Captures given_;
  Vector<NodeId> nexts_;
  Vector<NodeId> stacks_;
  NodeId call_ = no_node;
};

}  // namespace etch::detail::dsl
