// The one list of primitives. Op numbers, the table of rules and kernel dispatch all come from it.
#pragma once

#include <cstdint>
#include <etch/kernels/reducer.hpp>
#include <type_traits>

namespace etch::detail::dsl {

template <class... Types>
struct TypeList {};

// clang-format off
using Primitives = TypeList<
    // primitives/source.hpp and surrogate.hpp
    struct Input, struct Constant, struct Literal, struct ElementCount, struct Iota, struct Random,
    struct Unreached, struct Variable, struct StopGradient, struct CustomRule, struct Surrogate,
    // primitives/pointwise.hpp
    struct Add, struct Sub, struct Mul, struct Div, struct Pow, struct Maximum, struct Minimum,
    struct Neg, struct Abs, struct Exp, struct Log, struct Log1p, struct Sqrt, struct Rsqrt,
    struct Sin, struct Cos, struct Erf, struct Tanh, struct Sigmoid, struct Softplus, struct Relu,
    struct Less, struct LessEqual, struct Equal, struct And, struct Or, struct Not,
    struct Select, struct Cast,
    // primitives/reshaping.hpp and slicing.hpp
    struct Broadcast, struct Reshape, struct Permute, struct Slice, struct Pad, struct Concat,
    // primitives/reduction.hpp
    struct Sum, struct Max, struct Min, struct Argmax, struct Cumsum,
    // primitives/indexing.hpp
    struct CheckIndex, struct Gather, struct ScatterAdd, struct TakeRows, struct AddRows,
    // primitives/matmul.hpp, convolution.hpp and pooling.hpp
    struct Matmul, struct Conv, struct ConvInputGradient, struct ConvWeightGradient,
    struct PoolChoose, struct PoolPick, struct PoolPlace,
    // primitives/unfold.hpp and axis_map.hpp
    struct Unfold, struct Fold, struct MapAxis, struct UnmapAxis,
    // primitives/exchange.hpp
    struct Offer, struct AllReduce>;
// clang-format on

using Opcode = std::uint8_t;

template <class Op, class... Ops>
constexpr Opcode position_in(TypeList<Ops...> /*list*/) {
  static_assert((std::is_same_v<Op, Ops> || ...), "add the primitive to dsl::Primitives");
  Opcode position = 0;
  static_cast<void>(((std::is_same_v<Op, Ops> || (++position, false)) || ...));
  return position;
}

template <class Op>
inline constexpr Opcode opcode = position_in<Op>(Primitives{});

template <Opcode Code, class Op>
struct Numbered {};

template <class List>
struct AllNumbered;
template <class... Ops>
struct AllNumbered<TypeList<Ops...>> : Numbered<opcode<Ops>, Ops>... {};

template <Opcode Code, class Op>
Op* find_primitive(const Numbered<Code, Op>*);

template <Opcode Code>
using PrimitiveOf = std::remove_pointer_t<decltype(find_primitive<Code>(
    static_cast<AllNumbered<Primitives>*>(nullptr)))>;

/// How the passes treat a primitive.
enum class Kind : std::uint8_t {
  source,     // has no operands, and is in memory before any kernel runs
  alias,      // its operand under another name; only the transforms see it
  view,       // its operand with other strides
  pointwise,  // fuses with its neighbours
  reduction,  // fuses with what makes its operand
  kernel,     // runs alone
};

/// The derivative rule that a primitive gives. `y` is the node, and `k` an operand's number.
enum class Derivative : std::uint8_t {
  none,
  pointwise,  // tangent(operands..., y, d), or tangent(k, ...) with several operands
  linear,     // in each operand alone; transpose(y, k, cotangent)
  both,       // tangent(y, k, d) and transpose(y, k, cotangent)
  recorded,   // operand 0 passes; the rule for operand 1 is a part of the graph
};

/// The real operands in which a primitive is linear.
enum class Linear : std::uint8_t {
  in_none,
  in_first,  // while the others are fixed
  in_each,   // likewise
  in_all,    // together, as a sum is
};

template <Kind K, Derivative D>
struct Primitive {
  static constexpr Kind kind = K;
  static constexpr Derivative derivative = D;
  static constexpr Linear linear = D == Derivative::linear ? Linear::in_each : Linear::in_none;
  static constexpr Reducer reducer = Reducer::none;
  /// Whether max(f(x)) is f(max(x)) with the same derivative: f never falls, and where it maps
  /// different values to one, its slope is 0.
  static constexpr bool commutes_with_max = false;
};

}  // namespace etch::detail::dsl
