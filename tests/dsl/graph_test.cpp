#include <algorithm>
#include <catch2/catch.hpp>
#include <etch/dsl/passes/compile.hpp>
#include <etch/dsl/transforms/autodiff.hpp>
#include <vector>

using namespace etch::detail;
using namespace etch::detail::dsl;

namespace {

constexpr Shape matrix{2, {fixed(3), fixed(5)}};

/// Each node's op, operands and type: what decides the kernels.
std::vector<Index> structure(Function& function) {
  compile(function);
  const PlanView plan{function.graph.pool.words.data, function.graph.pool.words.size};
  std::vector<Index> numbers;
  for (NodeId id = 0; id < plan.node_count(); ++id) {
    const Node node = plan.node(id);
    numbers.insert(numbers.end(), {node.op, node.operands[0], node.operands[1], node.operands[2]});
  }
  return numbers;
}

}  // namespace

TEST_CASE("run-time sizes add, multiply and divide where the result has a form") {
  constexpr Dim a = named(7);
  constexpr Dim b = named(3);
  STATIC_REQUIRE(a * b == b * a);
  STATIC_REQUIRE((a + fixed(2)) * fixed(3) == a + a + a + fixed(6));
  STATIC_REQUIRE((a + fixed(2)) - a == fixed(2));
  STATIC_REQUIRE(a * b * fixed(6) / (b * fixed(2)) == a * fixed(3));
  STATIC_REQUIRE(a * fixed(0) == fixed(0));
  STATIC_REQUIRE_FALSE((a + b).is_valid());
  STATIC_REQUIRE_FALSE(((a + fixed(1)) * b).is_valid());
  STATIC_REQUIRE_FALSE((a * a * b * b).is_valid());
  STATIC_REQUIRE_FALSE((a / b).is_valid());
  STATIC_REQUIRE_FALSE((a * fixed(3) / fixed(2)).is_valid());
}

TEST_CASE("equal computations share a node, and variables never do") {
  Function function;
  const Value x = function.add_input(DType::f32, matrix);
  const Value y = function.add_input(DType::f32, matrix);
  CHECK((x * y + 2).id == (x * y + 2).id);
  CHECK((x * y + 2).id != (x * y + 3).id);
  CHECK((x - y).id != (y - x).id);
  CHECK(variable(x).id != variable(x).id);
}

TEST_CASE("the plan does not depend on the order of tracing, or on dead nodes") {
  const auto traced = [](bool reversed) {
    Function function;
    const Value x = function.add_input(DType::f32, matrix);
    if (reversed) static_cast<void>(unary<Cos>(x) + unary<Sin>(x) * 4);
    const Value first = unary<Exp>(x);
    function.results.push((first * unary<Sin>(x)).id);
    return structure(function);
  };
  CHECK(traced(false) == traced(true));
}

TEST_CASE("a derivative that is zero adds no work") {
  Function function;
  const Value x = variable(function.add_input(DType::f32, matrix));
  const Value loss = sum_to(unary<Exp>(stop_gradient(x)), empty_list);
  Sweep sweep(&function.graph, x.id, function.graph.nodes.size, &x.id, 1);
  sweep.seed(loss, number(loss, 1));
  sweep.reverse();
  const Value gradient = sweep.derivative(x);
  CHECK(gradient.op() == opcode<Broadcast>);
  CHECK(is_number(gradient.operand(0), 0));
}
