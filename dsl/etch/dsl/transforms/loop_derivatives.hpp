// The derivative of a loop is a loop, whose body is a sweep over a copy of the first one's.
//
// A carry has a derivative if its first or its next value has, and zeros stay symbolic. So the
// sweep is repeated until no more carries gain one.
#pragma once

#include <etch/dsl/transforms/closing.hpp>
#include <etch/dsl/transforms/sweep.hpp>

namespace etch::detail::dsl {

constexpr void find_reached_results(const Sweep& sweep, Value call, Vector<NodeId>& reached) {
  Vector<NodeId> results;
  find_results(call, sweep.end(), results);
  for (int r = 0; r < results.size; ++r) {
    if (sweep.reaches({call.graph, results.data[r]})) reached.push(results.data[r]);
  }
}

class LoopDerivative {
  // clang evaluates a member template only if it is defined before its caller.
  template <class Matters>
  constexpr void begin(const Matters& matters) {
    for (int k = 0; k < loop_.operand_count(); ++k) {
      const Value operand = loop_.call.operand(k);
      const bool varied = k < loop_.carries ? is_floating(operand.type()) : matters(operand);
      arguments_.push(!loop_.is_capture(k) ? placeholder_like(loop_.argument(k)).id
                      : varied             ? variable(operand).id
                                           : operand.id);
      variables_.push(varied ? arguments_.data[k] : no_node);
    }
  }

  /// Says whether any carry has gained a derivative.
  template <class Needs>
  constexpr bool carry_more(const Needs& needs) {
    bool more = false;
    for (int k = 0; k < loop_.carries; ++k) {
      if (carried_.data[k] != no_node || !needs(k)) continue;
      carried_.data[k] = placeholder_like(argument(k)).id;
      more = true;
    }
    return more;
  }

 public:
  constexpr LoopDerivative(Sweep& outer, Value call)
      : outer_(outer),
        graph_(call.graph),
        loop_(call),
        first_(call.graph->nodes.size),
        carried_(loop_.carries) {}

  /// The new loop carries the values too, so it keeps nothing from step to step.
  constexpr void push() {
    LoopBuilder builder(graph_, loop_.steps, loop_.reversed);
    find_results(loop_.call, outer_.end(), results_);
    begin([this](Value operand) { return outer_.reaches(operand); });
    Replay copy(loop_.region, arguments_.data);
    copy_body(copy);
    Vector<NodeId> tangents(loop_.operand_count());
    for (int k = 0; k < loop_.operand_count(); ++k) {
      const Value operand = loop_.call.operand(k);
      if (k < loop_.carries) builder.add_carry(argument(k), operand, copy(loop_.next(k).id));
      if (is_sequence(k)) builder.add_sequence(argument(k), operand);
      if (!outer_.reaches(operand)) continue;
      const Value tangent =
          loop_.is_capture(k) ? outer_.derivative(operand) : placeholder_like(argument(k));
      (k < loop_.carries ? carried_ : tangents).data[k] = tangent.id;
      if (is_sequence(k)) builder.add_sequence(tangent, outer_.derivative(operand));
    }
    for (bool settled = false; !settled;) {
      Sweep inner(graph_, first_, body_end_, variables_.data, variables_.size);
      for (int k = 0; k < loop_.operand_count(); ++k) {
        const NodeId tangent = (k < loop_.carries ? carried_ : tangents).data[k];
        if (tangent != no_node) inner.seed(argument(k), {graph_, tangent});
      }
      inner.forward();
      settled = !carry_more([&](int k) { return inner.reaches(copy(loop_.next(k).id)); });
      if (settled) finish_push(builder, inner, copy);
    }
  }

  /// The new loop runs the other way, and reads what the first one kept.
  constexpr void pull() {
    find_reached_results(outer_, loop_.call, results_);
    if (results_.size == 0) return;
    LoopBuilder builder(graph_, loop_.steps, !loop_.reversed);
    begin([this](Value operand) { return outer_.is_active(operand); });
    Replay copy(loop_.region, arguments_.data);
    copy_body(copy);
    Vector<NodeId> cotangents;
    for (int r = 0; r < results_.size; ++r) {
      const int carry = Loop::carry_of(result(r));
      cotangents.push(carry >= 0 ? no_node : placeholder_for_row(result(r)).id);
      if (carry >= 0) carried_.data[carry] = placeholder_like(argument(carry)).id;
      if (carry < 0)
        builder.add_sequence({graph_, cotangents.data[r]}, outer_.derivative(result(r)));
    }
    for (bool settled = false; !settled;) {
      Sweep inner(graph_, first_, body_end_, variables_.data, variables_.size);
      for (int r = 0; r < results_.size; ++r) {
        if (cotangents.data[r] != no_node)
          inner.seed(copy(Loop::node_of(result(r))), {graph_, cotangents.data[r]});
      }
      for (int k = 0; k < loop_.carries; ++k) {
        if (carried_.data[k] != no_node)
          inner.seed(copy(loop_.next(k).id), {graph_, carried_.data[k]});
      }
      inner.reverse();
      settled = !carry_more([&](int k) { return inner.reaches(argument(k)); });
      if (settled) finish_pull(builder, inner, copy);
    }
  }

 private:
  /// What the loop gives of one operand's cotangent.
  struct Share {
    enum class From : std::uint8_t { carry, stack, two_stacks };

    int operand;
    From from;
    int number;
  };

  [[nodiscard]] constexpr Value argument(int k) const { return {graph_, arguments_.data[k]}; }
  [[nodiscard]] constexpr Value result(int r) const { return {graph_, results_.data[r]}; }

  [[nodiscard]] constexpr bool is_sequence(int k) const {
    return k >= loop_.carries && !loop_.is_capture(k);
  }

  constexpr void copy_body(Replay& copy) {
    for (int k = 0; k < loop_.carries; ++k) copy(loop_.next(k).id);
    for (int r = 0; r < results_.size; ++r) {
      if (Loop::carry_of(result(r)) < 0) copy(Loop::node_of(result(r)));
    }
    body_end_ = graph_->nodes.size;
  }

  constexpr void finish_push(LoopBuilder& builder, const Sweep& inner, Replay& copy) {
    Vector<int> carries(loop_.carries);
    for (int k = 0; k < loop_.carries; ++k) {
      if (carried_.data[k] == no_node) continue;
      const Value start = outer_.derivative(loop_.call.operand(k));
      carries.data[k] = builder.add_carry({graph_, carried_.data[k]}, start,
                                          inner.derivative(copy(loop_.next(k).id)));
    }
    Vector<int> stacks;
    for (int r = 0; r < results_.size; ++r) {
      const Value each = Loop::carry_of(result(r)) < 0 ? copy(Loop::node_of(result(r))) : Value{};
      stacks.push(inner.reaches(each) ? builder.add_stack(inner.derivative(each)) : -1);
    }
    builder.finish();
    for (int r = 0; r < results_.size; ++r) {
      const int carry = Loop::carry_of(result(r));
      if (stacks.data[r] >= 0) outer_.seed(result(r), builder.stack(stacks.data[r]));
      if (carry >= 0 && carried_.data[carry] != no_node)
        outer_.seed(result(r), builder.final(carries.data[carry]));
    }
  }

  constexpr void finish_pull(LoopBuilder& builder, const Sweep& inner, const Replay& copy) {
    Vector<Share> shares;
    for (int k = 0; k < loop_.operand_count(); ++k) {
      if (k < loop_.carries && carried_.data[k] != no_node) {
        const Value start = outer_.derivative(loop_.final(k));
        shares.push(
            {k, Share::From::carry,
             builder.add_carry({graph_, carried_.data[k]}, start, inner.derivative(argument(k)))});
      } else if (variables_.data[k] != no_node && inner.reaches(argument(k))) {
        const Value each = inner.derivative(argument(k));
        if (is_sequence(k)) shares.push({k, Share::From::stack, builder.add_stack(each)});
        if (loop_.is_capture(k)) add_up(builder, k, each, shares);
      }
    }
    Vector<NodeId> originals(body_end_ - first_);
    for (NodeId id = copy.first; id < copy.end; ++id) {
      const Kind kind = kinds[graph_->nodes.data[id].op];
      const bool is_kept = kind != Kind::view && kind != Kind::loop && kind != Kind::region;
      if (is_kept && copy.made_for(id) >= first_) originals.data[copy.made_for(id) - first_] = id;
    }
    builder.finish([&](NodeId id) {
      const bool is_kept = id < body_end_ && originals.data[id - first_] != no_node;
      return is_kept ? loop_.stacked({graph_, originals.data[id - first_]}) : Value{};
    });
    for (int s = 0; s < shares.size; ++s) {
      const Share share = shares.data[s];
      const Value operand = loop_.call.operand(share.operand);
      if (!outer_.is_active(operand)) continue;
      Value total = share.from == Share::From::carry ? builder.final(share.number)
                                                     : builder.stack(share.number);
      if (share.from == Share::From::two_stacks)
        total = product_of_stacks(total, builder.stack(share.number + 1));
      outer_.seed(operand, total);
    }
  }

  /// A capture's cotangent is a sum over the steps. Its products wait for the loop to end, unless a
  /// checkpoint shows that memory is short.
  constexpr void add_up(LoopBuilder& builder, int k, Value each, Vector<Share>& shares) const {
    bool saves_memory = false;
    for (NodeId id = first_; id < body_end_; ++id) {
      const Opcode op = graph_->nodes.data[id].op;
      saves_memory =
          saves_memory || (kinds[op] == Kind::region && rules[op].derivative == Derivative::body);
    }
    Vector<NodeId> factors;
    const Value rest = saves_memory ? each : without_products(each, factors);
    for (int f = 0; f < factors.size; f += 2) {
      shares.push({k, Share::From::two_stacks, builder.add_stack({graph_, factors.data[f]})});
      builder.add_stack({graph_, factors.data[f + 1]});
    }
    if (rest.id == no_node) return;
    const Value total = placeholder_like(each);
    const Value zeros = broadcast(number(each, 0), each.shape_id());
    shares.push({k, Share::From::carry, builder.add_carry(total, zeros, total + rest)});
  }

  Sweep& outer_;
  Graph* graph_;
  Loop loop_;
  NodeId first_;
  NodeId body_end_ = no_node;  // the copy lies between these two
  Vector<NodeId> results_;
  Vector<NodeId> arguments_;  // of the copy
  Vector<NodeId> variables_;  // the same, or `no_node`
  Vector<NodeId> carried_;    // a placeholder for each carry's derivative, or `no_node`
};

}  // namespace etch::detail::dsl
