// Gives each live loop a plan of its own for its body, with only the results and the carries that
// are needed, and puts a kernel in its place.
#pragma once

#include <etch/dsl/graph/function.hpp>
#include <etch/dsl/transforms/rewriter.hpp>

namespace etch::detail::dsl {

/// `write_body(ends)` plans a body, and gives where its plan ends.
template <class WriteBody>
class LoopLowering {
 public:
  /// The constants that the nodes need.
  Vector<NodeId> constants;

  /// For the nodes from `first` on.
  constexpr LoopLowering(Graph* graph, NodeId first, const WriteBody& write_body)
      : graph_(graph), first_(first), live_(graph->nodes.size - first), write_body_(write_body) {}

  constexpr void run(const Ends& ends) {
    for (const Vector<NodeId>* roots : {&ends.results, &ends.updates}) {
      for (int k = 0; k < roots->size; ++k) mark(roots->data[k]);
    }
    for (NodeId id = first_ + live_.size - 1; id >= first_; --id) {
      if (!live_.data[id - first_]) continue;
      const Value node{graph_, id};
      mark_operands(kinds[node.op()] == Kind::loop ? lower(Loop(node)) : node);
    }
  }

  [[nodiscard]] constexpr bool is_live(NodeId id) const { return live_.data[id - first_]; }

 private:
  /// A copy of what a loop needs of its region. A loop inside may have other needs in each copy.
  struct Body {
    Ends ends;
    Vector<NodeId> arguments;  // for each operand of the loop, or `no_node`
    Vector<int> carries;       // the numbers of those that are needed
    Vector<Index> feeds;       // for each of those, its place among the results
  };

  static constexpr int find_or_add(auto& list, int item) {
    int k = 0;
    while (k < list.size && list.data[k] != item) ++k;
    if (k == list.size) list.push(item);
    return k;
  }

  /// A body reads nothing older than itself, but constants and their broadcasts.
  constexpr void mark(NodeId id) {
    const Value node{graph_, id};
    if (first_ > 1 && kinds[node.op()] == Kind::constant) find_or_add(constants, id);
    if (id >= first_) live_.data[id - first_] = true;
    if (id < first_) mark_operands(node);
  }

  constexpr void mark_operands(Value node) {
    const bool is_alias = kinds[node.op()] == Kind::alias;
    for (int k = 0; node.operand(k).id != no_node && (k == 0 || !is_alias); ++k)
      mark(node.operand(k).id);
  }

  constexpr Value lower(const Loop& loop) {
    Vector<NodeId> results;
    find_results(loop.call, first_ + live_.size, results);
    const NodeId first = graph_->nodes.size;
    Body body;
    Vector<int> places;  // of each result, among the carries or the stacks
    Vector<NodeId> stacks;
    copy_body(loop, results, body, places, stacks);

    LoopLowering inner(graph_, first, write_body_);
    inner.run(body.ends);
    Vector<NodeId> operands;
    const auto take = [&](NodeId input, NodeId operand) {
      body.ends.inputs.push(input);
      body.ends.updates.push(input);
      operands.push(operand);
    };
    const auto take_live = [&](int from, int to) {
      for (int k = from; k < to; ++k) {
        const NodeId argument = body.arguments.data[k];
        if (argument != no_node && inner.is_live(argument)) take(argument, loop.call.operand(k).id);
      }
    };
    for (int k = 0; k < inner.constants.size; ++k)
      take(inner.constants.data[k], inner.constants.data[k]);
    take_live(loop.carries + loop.sequences, loop.operand_count());
    const int captures = body.ends.frozen_inputs = operands.size;
    const int carries = body.carries.size;
    Vector<NodeId> like;
    for (int c = 0; c < carries; ++c) {
      const int k = body.carries.data[c];
      take(body.arguments.data[k], loop.call.operand(k).id);
      like.push(loop.argument(k).id);
    }
    take_live(loop.carries, loop.carries + loop.sequences);
    for (int s = 0; s < stacks.size; ++s) like.push(stacks.data[s]);

    const RepeatHeader header{
        write_body_(body.ends), captures,  carries, operands.size - captures - carries, stacks.size,
        loop.reversed,          loop.steps};
    const Value call = repeat_body(graph_, header, body.feeds, operands, like);
    for (int r = 0; r < results.size; ++r) {
      const Value result{graph_, results.data[r]};
      if (!is_live(result.id)) continue;
      redirect(result,
               result_of(call, places.data[r] + (Loop::carry_of(result) < 0 ? carries : 0)));
    }
    return call;
  }

  /// `stacks` gains one of the results for each distinct stack.
  constexpr void copy_body(const Loop& loop, const Vector<NodeId>& results, Body& body,
                           Vector<int>& places, Vector<NodeId>& stacks) const {
    Rewriter copy(graph_, first_node_of(loop.region), loop.region.id);
    copy.drops_aliases = true;
    for (int k = 0; k < loop.operand_count(); ++k) body.arguments.push(no_node);
    const auto need = [&](int k) {
      if (body.arguments.data[k] == no_node)
        body.arguments.data[k] = placeholder_like(loop.argument(k)).id;
      return k < loop.carries ? find_or_add(body.carries, k) : 0;
    };
    const auto stand_in = [&](NodeId id) {
      if (id < copy.first) return id;
      if (kinds[graph_->nodes.data[id].op] != Kind::placeholder) return no_node;
      int k = 0;
      while (loop.argument(k).id != id) ++k;
      need(k);
      return body.arguments.data[k];
    };
    const auto output = [&](NodeId inner) {
      return find_or_add(body.ends.results, copy.rewrite(inner, stand_in, copy_node));
    };
    for (int r = 0; r < results.size; ++r) {
      const Value result{graph_, results.data[r]};
      const int carry = Loop::carry_of(result);
      places.push(!is_live(result.id) ? -1
                  : carry >= 0        ? need(carry)
                                      : output(Loop::node_of(result)));
      if (body.ends.results.size > stacks.size) stacks.push(result.id);
    }
    for (int c = 0; c < body.carries.size; ++c)
      body.feeds.push(output(loop.next(body.carries.data[c]).id));
  }

  Graph* graph_;
  NodeId first_;
  Vector<bool> live_;
  const WriteBody& write_body_;
};

}  // namespace etch::detail::dsl
