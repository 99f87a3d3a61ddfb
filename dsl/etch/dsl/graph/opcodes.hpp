// The one list of primitives. Op numbers and every table over the ops come from it.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

namespace etch::detail::dsl {

template <class... Types>
struct TypeList {};

// clang-format off
using Primitives = TypeList<
    // primitives/source.hpp, structure.hpp and aliases.hpp
    struct Input, struct Constant, struct Literal, struct ElementCount, struct Iota, struct Random,
    struct Unreached, struct Result, struct Placeholder, struct Region, struct After,
    struct Variable, struct StopGradient, struct Surrogate, struct CustomRule,
    // primitives/calls.hpp
    struct Scan, struct Final, struct Stacked, struct Repeat, struct Recompute, struct Checkpointed,
    // primitives/pointwise.hpp and rounding.hpp
    struct Add, struct Sub, struct Mul, struct Div, struct Pow, struct Maximum, struct Minimum,
    struct Neg, struct Abs, struct Exp, struct Log, struct Log1p, struct Sqrt, struct Rsqrt,
    struct Sin, struct Cos, struct Erf, struct Tanh, struct Sigmoid, struct Softplus, struct Relu,
    struct Less, struct LessEqual, struct Equal, struct And, struct Or, struct Not,
    struct Select, struct Cast, struct Atan2,
    struct Floor, struct Round, struct FloorDivide, struct Remainder, struct Scramble,
    // primitives/reshaping.hpp and slicing.hpp
    struct Broadcast, struct Reshape, struct Permute, struct SameExtents,
    struct Slice, struct Pad, struct Concat,
    // primitives/placed_slices.hpp
    struct TakeSlice, struct UpdateSlice,
    // primitives/reduction.hpp
    struct Sum, struct Prod, struct Max, struct Min, struct Argmax, struct Cumsum,
    // primitives/indexing.hpp and sorting.hpp
    struct CheckIndex, struct Gather, struct ScatterAdd, struct ScatterLast, struct TakeRows,
    struct AddRows, struct Argsort,
    // primitives/weighted_rows.hpp
    struct WeighRows, struct DotRows, struct SpreadRows,
    // primitives/matmul.hpp, convolution.hpp and pooling.hpp
    struct Matmul, struct Conv, struct ConvInputGradient, struct ConvWeightGradient,
    struct MaxPool, struct PoolPick, struct PoolPlace,
    // primitives/attention.hpp and quantized.hpp
    struct Attention, struct AttentionGradient, struct Dequantize, struct QuantizedLinear,
    // primitives/unfold.hpp, axis_map.hpp and exchange.hpp
    struct Unfold, struct Fold, struct MapAxis, struct UnmapAxis, struct AllReduce>;
// clang-format on

using Opcode = std::uint8_t;

template <Opcode Code, class Op>
struct Numbered {};

template <class Codes, class List>
struct AllNumbered;
template <Opcode... Codes, class... Ops>
struct AllNumbered<std::integer_sequence<Opcode, Codes...>, TypeList<Ops...>>
    : Numbered<Codes, Ops>... {};

template <class... Ops>
AllNumbered<std::make_integer_sequence<Opcode, sizeof...(Ops)>, TypeList<Ops...>>* numbered(
    TypeList<Ops...>);

/// Converts to the base of any one primitive. Deduction then finds its number, or its type.
using NumberedPrimitives = decltype(numbered(Primitives{}));

template <class Op, Opcode Code>
std::integral_constant<Opcode, Code> find_in_the_list_of_primitives(Numbered<Code, Op>*);

template <class Op>
inline constexpr Opcode opcode =
    decltype(find_in_the_list_of_primitives<Op>(NumberedPrimitives{}))::value;

/// The op that changes an element's type. Passes need it, as they choose the types in memory.
inline constexpr Opcode conversion = opcode<Cast>;

template <Opcode Code, class Op>
Op* find_primitive(Numbered<Code, Op>*);

template <Opcode Code>
using PrimitiveOf = std::remove_pointer_t<decltype(find_primitive<Code>(NumberedPrimitives{}))>;

}  // namespace etch::detail::dsl
