// Regions, calls with many operands, and `After`.
#include <catch2/catch.hpp>
#include <etch/dsl/passes/compile.hpp>
#include <etch/dsl/transforms/autodiff.hpp>

using namespace etch::detail;
using namespace etch::detail::dsl;

namespace {

constexpr Shape line{1, {fixed(5)}};

/// A region of `body`, which takes one value like `like`.
template <class Body>
Value region_of(Value like, const Body& body) {
  const Value argument = placeholder(like.graph, like.type(), like.shape_id());
  Vector<NodeId> ends;
  ends.push(argument.id);
  ends.push(body(argument).id);
  return close_region(like.graph, ends, 1);
}

Value call(Value region, Value argument) {
  Vector<NodeId> results;
  replay(region, &argument.id, results);
  return {region.graph, results.data[0]};
}

int count_in_plan(Function& function, Opcode op) {
  compile(function);
  const PlanView plan{function.graph.pool.words.data, function.graph.pool.words.size};
  int count = 0;
  for (NodeId id = 1; id < plan.node_count(); ++id) count += plan.node(id).op == op ? 1 : 0;
  return count;
}

}  // namespace

TEST_CASE("replaying a region gives the nodes that tracing its body would") {
  Function function;
  const Value x = function.add_input(DType::f32, line);
  const Value outside = function.add_input(DType::f32, line);
  const auto body = [&](Value v) { return sum(unary<Exp>(v) * unary<Sin>(outside), 1) + v; };
  const Value region = region_of(x, body);
  CHECK(call(region, x).id == body(x).id);
  CHECK(call(region, call(region, outside)).id == body(body(outside)).id);

  function.results.push(call(region, x).id);
  CHECK(count_in_plan(function, opcode<Exp>) == 1);
}

TEST_CASE("a region inside a region is copied with it") {
  Function function;
  const Value x = function.add_input(DType::f32, line);
  const Value outer = region_of(
      x, [](Value a) { return region_of(a, [&](Value b) { return a * unary<Cos>(b); }); });
  const Value inner = call(outer, unary<Exp>(x));
  CHECK(call(inner, x).id == (unary<Exp>(x) * unary<Cos>(x)).id);
}

TEST_CASE("a call has any number of operands") {
  Function function;
  Vector<NodeId> operands;
  for (int k = 0; k < 9; ++k) operands.push(function.add_input(DType::f32, line).id);
  const Node region{opcode<Region>, DType::boolean, empty_list, 0, {}};
  for (int count = 1; count <= operands.size; ++count) {
    const Value y{&function.graph, function.graph.add_call(region, operands.data, count)};
    for (int k = 0; k < count; ++k) CHECK(y.operand(k).id == operands.data[k]);
    CHECK(y.operand(count).id == no_node);
  }
}

TEST_CASE("what follows an After is computed again, and has its operand's derivative") {
  Function function;
  const Value x = variable(function.add_input(DType::f32, line));
  const Value first = unary<Exp>(x);
  const Value again = unary<Exp>(after(x, sum(first, 1)));
  Sweep sweep(&function.graph, x.id, function.graph.nodes.size, &x.id, 1);
  sweep.seed(again, x);
  sweep.reverse();
  CHECK(sweep.derivative(x).id == (x * again).id);

  function.results.push(again.id);
  CHECK(count_in_plan(function, opcode<Exp>) == 2);
}
