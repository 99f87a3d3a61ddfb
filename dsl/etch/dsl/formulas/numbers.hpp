// Pointwise ops that round numbers, or tell what kind they are.
#pragma once

#include <etch/dsl/primitives/table.hpp>
#include <limits>

namespace etch::detail::dsl {

// An integer is whole already.

constexpr Value floor(Value x) { return is_floating(x.type()) ? unary<Floor>(x) : x; }
constexpr Value ceil(Value x) { return is_floating(x.type()) ? -unary<Floor>(-x) : x; }
constexpr Value round(Value x) { return is_floating(x.type()) ? unary<Round>(x) : x; }

/// It is 0 for NaN, as in PyTorch.
constexpr Value sign(Value x) {
  const Value zero = number(x, 0);
  const Value positive = cast(greater(x, zero), x.type());
  return positive - cast(less(x, zero), x.type());
}

constexpr Value is_nan(Value x) { return not_equal(x, x); }

constexpr Value is_infinite(Value x) {
  if (!is_floating(x.type())) return is_nan(x);
  const Value size = unary<Abs>(x);
  return equal(size, number(x, std::numeric_limits<double>::infinity()));
}

/// Near 0, tanh gives what subtracting 1 would cancel.
constexpr Value expm1(Value x) {
  const Value power = unary<Exp>(x);
  const Value half = unary<Tanh>(x * 0.5);
  const Value near = less(unary<Abs>(x), number(x, 0.75));
  return with_slope(x, power, select(near, half * 2 / (1 - half), power - 1));
}

/// The call throws if an integer among these is 0.
constexpr Value as_divisor(Value x) {
  if (is_floating(x.type()) || (x.op() == opcode<Constant> && !is_zero(x))) return x;
  return x + cast(zeros_unless(equal(x, number(x, 0)), IndexRole::divisor), x.type());
}

constexpr Value floor_divide(Value a, Value b) { return binary<FloorDivide>(a, as_divisor(b)); }
constexpr Value remainder(Value a, Value b) { return binary<Remainder>(a, as_divisor(b)); }

}  // namespace etch::detail::dsl
