// `vmap`: from nodes for one sample to nodes for a batch, whose axis is the first.
#pragma once

#include <etch/dsl/transforms/closing.hpp>

namespace etch::detail::dsl {

/// A value has the batch axis if what it becomes has one more axis.
class Batcher : public Rewriter {
 public:
  /// `set` then says what each argument becomes.
  constexpr Batcher(Graph* target, NodeId from, NodeId to, const Dim& size)
      : Rewriter(target, from, to), size_(size) {}

  constexpr Value operator()(NodeId root) {
    const auto outside = [this](NodeId id) { return id < first ? id : no_node; };
    const auto make = [this](Value node, const Vector<NodeId>& operands) {
      return batch_node(node, operands);
    };
    return {graph, rewrite(root, outside, make)};
  }

  /// The same with the batch axis, along which it may be the same.
  constexpr Value full(NodeId root) {
    return broadcast((*this)(root), with_leading_axis({graph, root}, size_));
  }

 private:
  constexpr NodeId batch_node(Value node, const Vector<NodeId>& operands) {
    const Kind kind = kinds[node.op()];
    if (kind == Kind::placeholder)
      return placeholder(graph, node.type(), with_leading_axis(node, size_)).id;
    const Batch batch{node, operands.data, operands.size, size_};
    bool batched = false;
    for (int k = 0; k < operands.size; ++k) {
      const bool new_region =
          kinds[batch[k].op()] == Kind::region && batch[k].id != node.operand(k).id;
      batched = batched || new_region || batch.has(k);
    }
    if (!batched) return copy_node(node, operands);
    const Rules& rule = rules[node.op()];
    if (rule.collective) advice::all_reduce_mean_cannot_run_inside_scan_or_vmap();
    if (kind == Kind::loop) return batch_loop(batch);
    if (rule.derivative == Derivative::body) return batch_recomputation(batch);
    const Value result = rule.batch(batch);
    return result.id != no_node ? result.id : sample_by_sample(batch).id;
  }

  [[nodiscard]] constexpr Value sample_by_sample(const Batch& batch) const {
    LoopBuilder loop(graph, size_, false);
    Vector<NodeId> operands;
    for (int k = 0; k < batch.count; ++k) {
      operands.push(batch.has(k) ? placeholder_for_row(batch[k]).id : batch[k].id);
      if (batch.has(k)) loop.add_sequence({graph, operands.data[k]}, batch[k]);
    }
    loop.add_stack({graph, copy_node(batch.y, operands)});
    loop.finish();
    return loop.stack(0);
  }

  [[nodiscard]] constexpr NodeId batch_recomputation(const Batch& batch) const {
    const Value region = region_of(batch.y);
    Batcher body(graph, first_node_of(region), region.id, size_);
    Vector<NodeId> operands;
    Vector<NodeId> ends;
    for (int k = 0; k < batch.count; ++k) {
      operands.push(batch[k].id);
      ends.push(placeholder_like(batch[k]).id);
      body.set(region.operand(k).id, ends.data[k]);
    }
    for (int k = batch.count; region.operand(k).id != no_node; ++k)
      ends.push(body(region.operand(k).id).id);
    return recompute(close_region(graph, ends, batch.count), operands).id;
  }

  /// A carry has the batch axis if its first or its next value has. That may take several tries.
  constexpr NodeId batch_loop(const Batch& batch) {
    const Loop loop(batch.y);
    Vector<bool> batched;
    for (int k = 0; k < batch.count; ++k) batched.push(batch.has(k));
    while (!try_loop(batch, loop, batched)) continue;
    return batch.y.id;  // its results have been set
  }

  constexpr bool try_loop(const Batch& batch, const Loop& loop, Vector<bool>& batched) {
    LoopBuilder builder(graph, loop.steps, loop.reversed);
    Batcher body(graph, first_node_of(loop.region), loop.region.id, size_);
    for (int k = 0; k < batch.count; ++k) {
      const Value own = loop.argument(k);
      const ListId shape = batched.data[k] ? with_leading_axis(own, size_) : own.shape_id();
      const Value argument = loop.is_capture(k) ? batch[k] : placeholder(graph, own.type(), shape);
      body.set(own.id, argument.id);
      if (k >= loop.carries && !loop.is_capture(k))
        builder.add_sequence(argument, batched.data[k] ? move_axis(batch[k], 0, 1) : batch[k]);
    }
    bool settled = true;
    for (int k = 0; k < loop.carries; ++k) {
      const Value next = batched.data[k] ? body.full(loop.next(k).id) : body(loop.next(k).id);
      builder.add_carry(body(loop.argument(k).id), batched.data[k] ? batch.full(k) : batch[k],
                        next);
      if (batched.data[k] || next.rank() == loop.next(k).rank()) continue;
      batched.data[k] = true;
      settled = false;
    }
    if (!settled) return false;
    Vector<NodeId> results;
    find_results(loop.call, end, results);
    for (int r = 0; r < results.size; ++r) {
      const Value result{graph, results.data[r]};
      if (Loop::carry_of(result) < 0) builder.add_stack(body(Loop::node_of(result)));
    }
    builder.finish();
    for (int r = 0, stacks = 0; r < results.size; ++r) {
      const Value result{graph, results.data[r]};
      const int carry = Loop::carry_of(result);
      const Value made = carry >= 0 ? builder.final(carry) : builder.stack(stacks++);
      set(result.id, carry < 0 && made.rank() > result.rank() ? move_axis(made, 1, 0).id : made.id);
    }
    return true;
  }

  Dim size_;
};

}  // namespace etch::detail::dsl
