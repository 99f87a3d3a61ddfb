// Matrix products.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/layers.hpp>

namespace etch {

namespace detail {

template <class A, class B>
constexpr auto check_matmul() {
  using Types = decltype(check_elements<Domain::real, A, B>());
  using Rule = Infer<dsl::matmul_rule, ShapeOf<A>, ShapeOf<B>>;
  static_assert(Rule::avoids(ShapeError::rank),
                "matmul: an operand has no axes; use * for scalars");
  static_assert(Rule::avoids(ShapeError::mismatch), "matmul: the inner extents differ");
  static_assert(Rule::avoids(ShapeError::broadcast), "matmul: the batch axes do not broadcast");
  return CheckedLike<A, ResultShape<Rule, Types>, dsl::matmul>{};
}

template <class Input, class Weight, class... Bias>
constexpr auto check_linear() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Weight>,
                                        WeightFor<Input, Bias>...>());
  using Rule = Infer<by_bias<Bias...>(dsl::linear_rule, dsl::unbiased_linear_rule), ShapeOf<Input>,
                     ShapeOf<Weight>, ShapeOf<Bias>...>;
  static_assert(Rule::avoids(ShapeError::rank),
                "linear: it needs an input [..., in] and a weight [out, in]");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "linear: the input's last extent is not the weight's, which is [out, in]");
  static_assert(Rule::avoids(ShapeError::bias),
                "linear: the bias needs one element for each output");
  return CheckedLike<Input, ResultShape<Rule, Types>,
                     by_bias<Bias...>(dsl::linear, dsl::unbiased_linear)>{};
}

}  // namespace detail

/// The matrix product. Batch axes broadcast, and either operand may be a vector.
template <Expression A, Expression B>
constexpr auto matmul(const A& a, const B& b) {
  return detail::make(detail::check_matmul<detail::Spec<A>, detail::Spec<B>>(), a, b);
}

/// `x` times the transpose of a weight [out, in], plus a bias [out] if one is given.
template <Expression X, Expression Weight, Expression... Bias>
  requires(sizeof...(Bias) <= 1)
constexpr auto linear(const X& x, const Weight& weight, const Bias&... bias) {
  using namespace detail;
  return make(check_linear<Spec<X>, Spec<Weight>, Spec<Bias>...>(), x, weight, bias...);
}

}  // namespace etch
