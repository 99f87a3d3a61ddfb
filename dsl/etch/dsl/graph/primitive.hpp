// What a primitive says about itself. The transforms and passes go by this, and name no op.
#pragma once

#include <etch/dsl/graph/batch.hpp>
#include <etch/dsl/graph/parameters.hpp>
#include <etch/kernels/reducer.hpp>

namespace etch::detail::dsl {

/// How the passes treat a primitive.
enum class Kind : std::uint8_t {
  input,        // an argument of the function
  constant,     // has no operands, and is in memory before any kernel runs
  placeholder,  // an argument of a region
  region,       // see region.hpp; or a call of one that only the transforms see
  loop,         // a call that repeats a closed region; a plan has a kernel in its place
  loop_result,  // one of its results
  alias,        // its first operand under another name; only the transforms see it
  view,         // its first operand with other strides, which `layout` gives
  pointwise,    // fuses with its neighbours; `apply` gives its value
  reduction,    // fuses with what makes its operand
  kernel,       // a back end has a kernel for it
  result,       // a further result of the kernel before it
};

/// The derivative rule that a primitive gives. `y` is the node, and `k` an operand's number. A rule
/// may give `Value{}` for an operand that has no share.
enum class Derivative : std::uint8_t {
  none,
  pointwise,  // tangent(operands..., y, d), or tangent(k, ...) with several operands
  linear,     // in each operand alone; transpose(y, k, cotangent)
  both,       // tangent(y, k, d) and transpose(y, k, cotangent)
  /// That of operand 0, plus what the region in operand 1 gives for `y` and for the tangents of the
  /// other operands.
  region,
  /// It follows from the closed region that the node calls. The call's results have no rules.
  body,
};

/// The real operands in which a primitive is linear.
enum class Linear : std::uint8_t {
  in_none,
  in_first,  // while the others are fixed
  in_each,   // likewise
  in_all,    // together, as a sum is
};

/// When a pointwise node costs less to compute again than to store.
enum class Cheap : std::uint8_t {
  never,
  if_one_operand_is_smaller,
  if_it_widens,
};

/// What a kernel does with floats that are stored in 16 bits; see passes/storage.hpp.
enum class With16Bits : std::uint8_t {
  widened_before,  // by a loop
  read,            // as they are, or as its back end asks
  moved,           // it only moves elements, so its result is stored as its operands are
};

/// Why a call's sizes do not suit a node. Without an op, they do.
struct Misfit {
  const char* op = nullptr;  // as users know it
  const char* cause = "the input is too short";
};

/// The base of each primitive. `P` is the type of its parameters. Besides its rules, a primitive
/// may define:
///
/// - `add(total, y)`, for when the shares of a derivative have a better sum than `total + y`;
/// - `batch(batch)`, which gives its value for a whole batch; without one, or if that gives
///   `Value{}`, `vmap` loops over the batch;
/// - `describe(text, parameters)`, which writes its parameters into the text of a plan;
/// - `misfit(operand, result, parameters, size_of)`, which sees two shapes and a call's sizes, and
///   says whether they suit it.
template <Kind K, Derivative D, class P = NoParameters>
struct Primitive {
  using Parameters = P;
  static constexpr Kind kind = K;
  static constexpr Derivative derivative = D;
  static constexpr Linear linear = D == Derivative::linear ? Linear::in_each : Linear::in_none;
  static constexpr Reducer reducer = Reducer::none;
  static constexpr Cheap cheap = Cheap::never;
  static constexpr With16Bits with_16_bits = With16Bits::widened_before;
  /// Whether max(f(x)) is f(max(x)) with the same derivative: f never falls, and where it maps
  /// different values to one, its slope is 0.
  static constexpr bool commutes_with_max = false;
  /// For a view: whether it has the same elements in the same row-major order.
  static constexpr bool only_regroups = false;
  /// Whether its value may differ from call to call, though its operands do not.
  static constexpr bool varies = false;
  /// Whether all processes compute it together.
  static constexpr bool collective = false;
};

/// The batching rule of an op that works along the axis in its parameters.
template <class P>
constexpr Value batch_along_axis(const Batch& b) {
  P parameters = load_parameters<P>(b.y.graph->pool.words.data, b.y.attribute());
  if constexpr (std::is_class_v<P>) {
    ++parameters.axis;
  } else {
    ++parameters;
  }
  const Value first = b.full(0);
  const Value second = b.full(1);
  return b.node(b.shape(), store_parameters(b.y.graph->pool, parameters), first, second);
}

/// The base of the kernels whose one parameter is an axis.
template <Derivative D>
struct AlongAxis : Primitive<Kind::kernel, D, int> {
  static constexpr Value batch(const Batch& b) { return batch_along_axis<int>(b); }
  static void describe(auto& text, int axis) { text.setting("axis", axis); }
};

template <class Op>
constexpr Value emit(DType type, ListId shape, const typename Op::Parameters& parameters, Value a,
                     Value b = {}) {
  const Index attribute = store_parameters(a.graph->pool, parameters);
  return {a.graph, a.graph->add({opcode<Op>, type, shape, attribute, {a.id, b.id}})};
}

/// The same with the element type of the first operand.
template <class Op>
constexpr Value emit(ListId shape, const typename Op::Parameters& parameters, Value a,
                     Value b = {}) {
  return emit(opcode<Op>, shape, store_parameters(a.graph->pool, parameters), a, b);
}

/// A node of `Op` with the parameters of `y`, and the shape of its operand `k`. The transpose of a
/// linear primitive is usually this.
template <class Op>
constexpr Value adjoint(Value y, int k, Value a, Value b = {}) {
  return emit(opcode<Op>, y.operand(k).shape_id(), y.attribute(), a, b);
}

/// The parameters of a node of `Op`.
template <class Op>
constexpr typename Op::Parameters parameters_of(Value y) {
  return load_parameters<typename Op::Parameters>(y.graph->pool.words.data, y.attribute());
}

}  // namespace etch::detail::dsl
