// Builds the lazy result of an op from what its check returned.
//
// Each op calls a check that is an `auto` function of just its operands' tensor types and options,
// and holds the static_asserts. That keeps a mistake to one short error that shows the shapes.
// Any function or macro between the two would add three lines to clang's, so there is none.
#pragma once

#include <etch/tensor.hpp>

namespace etch::detail {

using dsl::ShapeError;

template <class X>
concept Operand = Expression<X> || PlainNumeric<X>;

/// A second operand: not a number if the first is one too.
template <class B, class A>
concept SecondOperand = Operand<B> && (Expression<A> || Expression<B>);

template <class X>
struct Describe {
  using Value = X;
  using Element = void;
  using Shape = Extents<>;
};

template <Expression X>
struct Describe<X> {
  using Value = Shown<Access::Value<X>>;
  using Element = typename X::Element;
  using Shape = ShapeOf<X>;
};

/// What a check is told of an operand: its tensor type as errors show it, or a number's type.
template <class X>
using Spec = typename Describe<X>::Value;

template <class X>
using SpecShape = typename Describe<X>::Shape;

template <class... Xs>
struct FirstElement {
  using Type = float;
};

template <class X, class... Rest>
struct FirstElement<X, Rest...> {
  using Type = std::conditional_t<Expression<X>, typename Describe<X>::Element,
                                  typename FirstElement<Rest...>::Type>;
};

/// The element type that the operands share, and that numbers among them take.
template <class... Xs>
using CommonElement = typename FirstElement<Xs...>::Type;

template <Domain Takes, class... Tensors>
constexpr auto check_elements() {
  using T = CommonElement<Tensors...>;
  constexpr bool quiet = !(SpecShape<Tensors>::valid && ...);
  constexpr bool real = RealElement<T>;
  constexpr bool truth = std::is_same_v<T, bool>;
  constexpr bool same =
      quiet ||
      ((!Expression<Tensors> || std::is_same_v<T, typename Describe<Tensors>::Element>) && ...);
  constexpr bool whole = quiet || !same || real || !(RealElement<Tensors> || ...);
  constexpr bool skip = quiet || !same || !whole;
  constexpr bool reals = skip || Takes != Domain::real || real;
  constexpr bool numbers = skip || Takes != Domain::number || !truth;
  constexpr bool bools = skip || Takes != Domain::boolean || truth;
  constexpr bool indices = skip || Takes != Domain::index || std::is_same_v<T, std::int64_t>;
  static_assert(same, "etch: the operands' element types differ; use cast<T>(x)");
  static_assert(whole, "etch: an integer tensor cannot take a real number; use cast<float>(x)");
  static_assert(reals, "etch: this op needs real elements, such as float; use cast<T>(x)");
  static_assert(numbers, "etch: this op does not take bool elements; use cast<T>(x)");
  static_assert(bools, "etch: this operand needs bool elements; compare it or use cast<bool>(x)");
  static_assert(indices, "etch: indices and class labels are int64; use cast<std::int64_t>(x)");
  return std::bool_constant<(!skip && reals && numbers && bools && indices)>{};
}

/// A weight as the checks see it. One of 16 bits serves an input of floats, and a quantised one an
/// input of floats or of 16 bits.
template <class Input, class Weight>
struct ServedWeight {
  using Type = Weight;
};

template <Expression Input, class T, auto... E>
  requires((Real16<T> && std::is_same_v<typename Input::Element, float>) ||
           (QuantizedElement<T> && std::is_same_v<Computed<typename Input::Element>, float>))
struct ServedWeight<Input, Tensor<T, E...>> {
  using Type = Tensor<typename Input::Element, E...>;
};

template <class Input, class Weight>
using WeightFor = typename ServedWeight<Input, Weight>::Type;

template <bool Allowed>
constexpr auto check_quantized_operand() {
  static_assert(Allowed,
                "etch: a quantised weight serves linear and embedding; use cast<float>(x)");
  return 0;
}

/// What a check returns: the op, the type that plain numbers take, and the result's type.
template <class Op, class Number, class T, class Shape>
struct Checked {};

/// The shape that an inference gives, if the checks of the element types passed too.
template <class Rule, class... Verdicts>
using ResultShape =
    std::conditional_t<(Verdicts::value && ...), decltype(Rule::extents()), InvalidExtents>;

template <class Number, class X>
struct OperandTree {
  using Tree = Leaf<Computed<Number>, Extents<>>;
};

template <class Number, Expression X>
struct OperandTree<Number, X> {
  using Tree = Access::Tree<X>;
};

template <class Number, class X>
constexpr void append_leaves(Handle*& next, const X& x) {
  if constexpr (Expression<X>) {
    const Handle* leaves = Access::handles(x);
    for (int k = 0; k < Access::Tree<X>::leaves; ++k) *next++ = leaves[k];
  } else {
    (next++)->set_number(number_as<Computed<Number>>(x));
  }
}

/// A larger tree is evaluated at once, so that reusing `auto` values cannot grow exponentially.
inline constexpr int max_tree_nodes = 32;

template <class Op, class Number, class T, auto... E, class... Xs>
constexpr auto make(Checked<Op, Number, T, Extents<E...>> /*checked*/, const Xs&... operands) {
  if constexpr (!Extents<E...>::valid) {
    return Tensor<T, E...>{};
  } else if constexpr (!RealElement<T> &&
                       (QuantizedElement<typename Describe<Xs>::Element> || ...)) {
    static_cast<void>(sizeof(check_quantized_operand<RealElement<T>>()));
    return Tensor<T, Invalid{}>{};
  } else {
    using Tree = Apply<Op, typename OperandTree<Number, Xs>::Tree...>;
    Lazy<Tree, T, E...> lazy;
    Handle* next = Access::handles(lazy);
    (append_leaves<Number>(next, operands), ...);
    if constexpr (Tree::nodes > max_tree_nodes) {
      return Tensor<T, E...>(lazy);
    } else {
      return lazy;
    }
  }
}

/// For an op that keeps the element type of `X`.
template <class X, class Shape, auto Function, class... Parameters>
using CheckedLike =
    Checked<Formula<Function, Parameters...>, typename X::Element, typename X::Element, Shape>;

template <class X, class Shape, auto Function, class... Parameters>
using CheckedForAnyExtents =
    Checked<AnyExtents<Function, Parameters...>, typename X::Element, typename X::Element, Shape>;

/// Chooses between two rules or formulas, which may differ in their parameters.
template <bool First>
constexpr auto either(auto first, auto second) {
  if constexpr (First) {
    return first;
  } else {
    return second;
  }
}

template <class... Bias>
constexpr auto by_bias(auto with, auto without) {
  return either<(sizeof...(Bias) > 0)>(with, without);
}

}  // namespace etch::detail
