// The calls of closed regions: a loop, and a function whose derivative computes it again.
#pragma once

#include <etch/dsl/graph/region.hpp>
#include <etch/dsl/primitives/matmul.hpp>
#include <etch/dsl/primitives/slicing.hpp>
#include <etch/dsl/primitives/structure.hpp>

namespace etch::detail::dsl {

struct LoopSignature {
  Index region;
  Index carries;
  Index sequences;
  WideBool reversed;
  Dim steps;
};

/// Its operands are the first values of the carries, the sequences, and then the captures, which
/// are the same at each step. Its region has a placeholder for each, and gives the next carries.
///
/// The node has no value. Its results are asked for as they are needed, so a derivative can have
/// the loop keep any value of its body.
struct Scan : Primitive<Kind::loop, Derivative::body, LoopSignature> {
  static constexpr const char* name = "scan";
};

struct LoopResult : Primitive<Kind::loop_result, Derivative::both, int> {
  static constexpr Value tangent(Value /*y*/, int /*k*/, Value /*d*/) { return {}; }
  static constexpr Value transpose(Value /*y*/, int /*k*/, Value /*d*/) { return {}; }
};

/// The last value of the carry whose number is the parameter.
struct Final : LoopResult {
  static constexpr const char* name = "final";
};

/// The value at each step of the body's node that the parameter names.
struct Stacked : LoopResult {
  static constexpr const char* name = "stacked";
};

/// A `Scan` node, and the results that it can give.
class Loop {
 public:
  Value call;
  Value region;
  int carries;
  int sequences;
  bool reversed;
  Dim steps;

  constexpr explicit Loop(Value scan) : Loop(scan, parameters_of<Scan>(scan)) {}

  static constexpr Loop make(const LoopSignature& signature, Graph* graph,
                             const Vector<NodeId>& operands) {
    graph->has_loops = true;
    const Node node{
        opcode<Scan>, DType::f32, empty_list, store_parameters(graph->pool, signature), {}};
    return Loop({graph, graph->add_call(node, operands.data, operands.size)});
  }

  [[nodiscard]] constexpr int operand_count() const { return placeholder_count(region); }
  [[nodiscard]] constexpr bool is_capture(int k) const { return k >= carries + sequences; }
  [[nodiscard]] constexpr Value argument(int k) const { return region.operand(k); }
  [[nodiscard]] constexpr Value next(int k) const { return region.operand(operand_count() + k); }

  /// The number of the carry that a result is the last value of, or -1 if it is a stack.
  static constexpr int carry_of(Value result) {
    return result.op() == opcode<Final> ? parameters_of<Final>(result) : -1;
  }

  /// The node of the body that a stack holds.
  static constexpr NodeId node_of(Value stack) { return parameters_of<Stacked>(stack); }

  [[nodiscard]] constexpr Value final(int k) const {
    return emit<Final>(argument(k).type(), argument(k).shape_id(), k, call);
  }

  [[nodiscard]] constexpr Value stacked(Value inner) const {
    const ListId shape = with_leading_axis(inner, steps);
    if (inner.op() == opcode<Reshape>) return reshape_to(stacked(inner.operand(0)), shape);
    if (inner.id < first_node_of(region)) return broadcast(inner, shape);
    if (inner.op() != opcode<Placeholder>)
      return emit<Stacked>(inner.type(), shape, inner.id, call);
    int k = 0;
    while (argument(k).id != inner.id) ++k;
    if (k < carries) return history(k);
    return is_capture(k) ? broadcast(call.operand(k), shape) : call.operand(k);
  }

 private:
  constexpr Loop(Value scan, const LoopSignature& signature)
      : call(scan),
        region{scan.graph, static_cast<NodeId>(signature.region)},
        carries(static_cast<int>(signature.carries)),
        sequences(static_cast<int>(signature.sequences)),
        reversed(signature.reversed),
        steps(signature.steps) {}

  /// A carry as each step found it: its first value, and then all but the last of its next ones.
  [[nodiscard]] constexpr Value history(int k) const {
    const Value start = reshape_to(call.operand(k), with_leading_axis(argument(k), fixed(1)));
    const Value later =
        emit<Stacked>(start.type(), with_leading_axis(next(k), steps), next(k).id, call);
    return reversed ? narrow(concat(0, later, start), 0, fixed(1), steps)
                    : narrow(concat(0, start, later), 0, fixed(0), steps);
  }
};

/// Takes the products of matrices out of a sum, and gives the rest, or `Value{}`. Over all steps of
/// a loop, such a product is one large product of stacks. `factors` gains each one's two sides,
/// with the shared axis first.
constexpr Value without_products(Value sum, Vector<NodeId>& factors) {
  if (sum.op() == opcode<Matmul> && sum.rank() == 2) {
    factors.push(transpose_matrices(sum.operand(0)).id);
    factors.push(sum.operand(1).id);
    return {};
  }
  if (sum.op() != opcode<Add> || sum.operand(0).shape_id() != sum.operand(1).shape_id()) return sum;
  const Value a = without_products(sum.operand(0), factors);
  const Value b = without_products(sum.operand(1), factors);
  return a.id == no_node ? b : b.id == no_node ? a : a + b;
}

/// The sum over the steps of such a product, from the stacks of its sides.
constexpr Value product_of_stacks(Value left, Value right) {
  const Value turned = transpose_matrices(join_axes(left, 0));
  return matrix_product(turned, join_axes(right, 0));
}

/// How a `Repeat` node's list begins. For each carry, the number of the body's result that feeds it
/// follows.
struct RepeatHeader {
  Index body_end;  // where the body's plan ends among the words
  Index captures;
  Index carries;
  Index sequences;
  Index stacks;  // the body's first results
  WideBool reversed;
  Dim steps;
};

/// A loop in a plan. Its operands are the inputs of its body's plan: the captures, the carries and
/// the sequences. Its results are the last carries, and then the stacks.
struct Repeat : Primitive<Kind::kernel, Derivative::none, List> {
  static constexpr const char* name = "scan";
  static constexpr bool varies = true;  // no operand need show the number of steps
  static constexpr int header_words = WordsOf<RepeatHeader>::count;

  static constexpr RepeatHeader header(const Index* words, const List& list) {
    return load_parameters<RepeatHeader>(words, list.id);
  }
};

/// `like` has a node with the type and the shape of each result.
constexpr Value repeat_body(Graph* graph, const RepeatHeader& header, const Vector<Index>& feeds,
                            const Vector<NodeId>& operands, const Vector<NodeId>& like) {
  Vector<Index> words;
  const auto front = std::bit_cast<WordsOf<RepeatHeader>>(header);
  for (const Index word : front.items) words.push(word);
  for (int k = 0; k < feeds.size; ++k) words.push(feeds.data[k]);
  const Value first{graph, like.data[0]};
  const Node node{opcode<Repeat>,
                  first.type(),
                  first.shape_id(),
                  graph->pool.append(words.data, words.size),
                  {}};
  const Value call{graph, graph->add_call(node, operands.data, operands.size)};
  for (int r = 1; r < like.size; ++r) {
    const Value model{graph, like.data[r]};
    add_result(call, r, model.type(), model.shape_id());
  }
  return call;
}

/// Once the tracing is over: makes a node another name for a later one.
constexpr void redirect(Value from, Value to) {
  from.graph->nodes.data[from.id] = {opcode<StopGradient>, to.type(), to.shape_id(), 0, {to.id}};
}

/// A function that has been computed in the usual way, kept as a region for its derivative. The
/// operands are its arguments, and the parameter is the region. The node has no value.
struct Recompute : Primitive<Kind::region, Derivative::body, int> {
  static constexpr const char* name = "recompute";
};

constexpr Value recompute(Value region, const Vector<NodeId>& operands) {
  const Node node{opcode<Recompute>, DType::f32, empty_list, region.id, {}};
  return {region.graph, region.graph->add_call(node, operands.data, operands.size)};
}

constexpr Value region_of(Value call) { return {call.graph, parameters_of<Recompute>(call)}; }

/// (value, call): the call's result whose number is the parameter. A tangent follows the value. A
/// cotangent waits for the call.
struct Checkpointed : Primitive<Kind::alias, Derivative::both, int> {
  static constexpr const char* name = "checkpointed";
  static constexpr Value batch(const Batch& b) { return batch_like_first(b); }
  static constexpr Value tangent(Value /*y*/, int k, Value d) { return k == 0 ? d : Value{}; }
  static constexpr Value transpose(Value /*y*/, int /*k*/, Value /*d*/) { return {}; }
};

constexpr Value checkpointed(Value value, Value call, int number) {
  return emit<Checkpointed>(value.shape_id(), number, value, call);
}

/// Appends the results of a call of a closed region that come before `end`.
constexpr void find_results(Value call, NodeId end, Vector<NodeId>& results) {
  for (NodeId id = call.id + 1; id < end; ++id) {
    if (call.graph->nodes.data[id].operands[0] == call.id ||
        call.graph->nodes.data[id].operands[1] == call.id) {
      results.push(id);
    }
  }
}

/// Whether a closed region may have a copy of the node, and read its operand in place of it.
constexpr bool is_stretched(Value x) { return x.op() == opcode<Broadcast>; }

}  // namespace etch::detail::dsl
