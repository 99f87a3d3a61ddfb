#include <catch2/catch.hpp>
#include <etch/dsl/formulas/activations.hpp>
#include <etch/dsl/passes/compile.hpp>
#include <etch/dsl/transforms/linearity.hpp>

using namespace etch::detail;
using namespace etch::detail::dsl;

namespace {

/// `rule` takes a value and two tangents.
bool is_linear(Value (*rule)(Value, Value, Value)) {
  Function function;
  const Value x = function.add_input(DType::f32, {2, {fixed(3), fixed(3)}});
  const Value d = variable(x);
  const Value e = variable(x);
  Vector<NodeId> tangents;
  tangents.push(d.id);
  tangents.push(e.id);
  const Value result = rule(x, d, e);
  return Linearity(&function.graph, tangents).holds_for(result.id);
}

}  // namespace

#define LINEAR(formula)                                                                        \
  is_linear([]([[maybe_unused]] Value x, [[maybe_unused]] Value d, [[maybe_unused]] Value e) { \
    return formula;                                                                            \
  })

TEST_CASE("sums of tangents with any factors are linear") {
  CHECK(LINEAR(d * unary<Exp>(x) - e / x));
  CHECK(LINEAR(matmul(x, d) + sum(-e, 1)));
  CHECK(LINEAR(only_where(less(x, x * x), d)));
  CHECK(LINEAR(cast(d, DType::f64)));
  CHECK(LINEAR(d + x * 0));
  CHECK(LINEAR(number(x, 0)));
}

TEST_CASE("nothing else is linear") {
  CHECK_FALSE(LINEAR(x));
  CHECK_FALSE(LINEAR(d + 1));
  CHECK_FALSE(LINEAR(d + number(x, 0) / x + unary<Exp>(x * 0)));
  CHECK_FALSE(LINEAR(d * e));
  CHECK_FALSE(LINEAR(matmul(d, d)));
  CHECK_FALSE(LINEAR(x / d));
  CHECK_FALSE(LINEAR(unary<Relu>(d)));
  CHECK_FALSE(LINEAR(reduce(opcode<Max>, d, 1)));
  CHECK_FALSE(LINEAR(clamp(d, number(x, -1), number(x, 1))));
  CHECK_FALSE(LINEAR(only_where(less(d, x), d)));
  CHECK_FALSE(LINEAR(select(less(x, x * x), d, x)));
  CHECK_FALSE(LINEAR(cast(cast(d, DType::i32), DType::f32)));
  CHECK_FALSE(LINEAR(e + stop_gradient(d)));
}
