// The check of the ops that work on each element.
#pragma once

#include <etch/detail/expression/make.hpp>

namespace etch::detail {

constexpr dsl::Outcome broadcast_all(const dsl::Shape& a, const dsl::Shape& b,
                                     const dsl::Shape& c) {
  const dsl::Outcome two = dsl::broadcast_rule(a, b);
  return two.error == ShapeError::none ? dsl::broadcast_rule(two.shape, c) : two;
}

/// Unary ops, and those whose operands all have the result's shape, need no inference.
template <class A, class B = Extents<>, class C = Extents<>>
struct Stretch : Infer<broadcast_all, A, B, C> {};

template <class A, class B>
  requires(std::is_same_v<A, B> || std::is_same_v<B, Extents<>>)
struct Stretch<A, B, Extents<>> {
  static constexpr bool avoids(ShapeError /*error*/) { return true; }
  static constexpr A extents() { return {}; }
};

/// As the result's element type: that of the operands.
struct Same {};

template <auto Op, Domain Takes, class Result, class... Tensors>
constexpr auto check_pointwise() {
  using T = CommonElement<Tensors...>;
  using Types = decltype(check_elements<Takes, Tensors...>());
  using Rule = Stretch<SpecShape<Tensors>...>;
  constexpr bool fit = !Types::value || Rule::avoids(ShapeError::broadcast);
  static_assert(fit, "etch: the shapes do not broadcast; from the end, extents must agree or be 1");
  return Checked<AnyExtents<Op>, T, std::conditional_t<std::is_same_v<Result, Same>, T, Result>,
                 ResultShape<Rule, Types>>{};
}

}  // namespace etch::detail
