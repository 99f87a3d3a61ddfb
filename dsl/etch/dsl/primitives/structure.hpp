// The primitives that give a graph its structure: further results of a call, regions, and order.
#pragma once

#include <etch/dsl/primitives/reshaping.hpp>
#include <etch/kernels/layout.hpp>

namespace etch::detail::dsl {

/// A call's node is its first result, and a node of these follows it for each further one. The
/// parameter is the result's number. The call's own rules give its derivative.
struct Result : Primitive<Kind::result, Derivative::none, int> {
  static constexpr const char* name = "result";

  /// The call's own rule has given a new call, or a reshape of one.
  static constexpr Value batch(const Batch& b) {
    const Value call = b[0].op() == opcode<Reshape> ? b[0].operand(0) : b[0];
    const Value own{b.y.graph, call.id + static_cast<int>(b.y.attribute())};
    return reshape_to(own, b.shape());
  }
  static void describe(auto& text, int number) { text.number(number); }
};

/// Adds result `number` of a call that has just been made, or has just been given the one before.
constexpr Value add_result(Value call, int number, DType type, ListId shape) {
  return {call.graph, call.graph->add({opcode<Result>, type, shape, number, {call.id}})};
}

constexpr Value result_of(Value call, int number) { return {call.graph, call.id + number}; }

struct Placeholder : Primitive<Kind::placeholder, Derivative::none> {
  static constexpr const char* name = "placeholder";
};

/// The parameter is the number of its placeholders.
struct Region : Primitive<Kind::region, Derivative::none, int> {
  static constexpr const char* name = "region";

  static constexpr Value batch(const Batch& b) {
    Vector<NodeId> ends;
    for (int k = 0; k < b.count; ++k) ends.push(b.full(k).id);
    return {b.y.graph, b.y.graph->add_call(b.y.node(), ends.data, ends.size)};
  }
};

/// Operand 0, to be read only once operand 1 has been computed. Since it is a new node, what is
/// computed from it is not shared with what was computed from operand 0.
struct After : Primitive<Kind::view, Derivative::both> {
  static constexpr const char* name = "after";
  static constexpr Value batch(const Batch& b) { return batch_like_first(b); }
  static constexpr Linear linear = Linear::in_first;
  static constexpr Value tangent(Value /*y*/, int k, Value d) { return k == 0 ? d : Value{}; }
  static constexpr Value transpose(Value y, int k, Value d) { return tangent(y, k, d); }
  static Layout layout(const Layout& operand, const auto&... /*unused*/) { return operand; }
};

constexpr Value after(Value x, Value token) { return emit<After>(x.shape_id(), {}, x, token); }

}  // namespace etch::detail::dsl
