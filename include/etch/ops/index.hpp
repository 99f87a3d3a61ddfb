// Ops that take int64 indices. One that is negative or out of range throws.
#pragma once

#include <etch/detail/expression/make.hpp>

namespace etch {

namespace detail {

template <int Axis, class X, class Indices>
constexpr auto check_gather() {
  using Types = decltype(check_elements<Domain::index, Indices>());
  using Rule = Infer<dsl::gather_rule, ShapeOf<X>, ShapeOf<Indices>, Ints<Axis>>;
  static_assert(Rule::avoids(ShapeError::axis), "gather: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "gather: the indices need the input's rank, and no longer extents off the axis");
  return CheckedLike<X, ResultShape<Rule, Types>, dsl::gather, Ints<Axis>>{};
}

template <class Indices, class Table>
constexpr auto check_embedding() {
  using Rows = decltype(check_elements<Domain::index, Indices>());
  using Types = decltype(check_elements<Rows::value ? Domain::real : Domain::any, Table>());
  using Rule = Infer<dsl::embedding_rule, ShapeOf<Indices>, ShapeOf<Table>>;
  constexpr bool ranked = !Rows::value || Rule::avoids(ShapeError::rank);
  static_assert(ranked,
                "embedding: it needs indices of at most 7 axes, and a weight [rows, features]");
  using Shape = ResultShape<Rule, Rows, Types>;
  return CheckedLike<Table, Shape, dsl::embedding, Shape>{};
}

template <class Labels, int Classes>
constexpr auto check_one_hot() {
  using Types = decltype(check_elements<Domain::index, Labels>());
  using Rule = Infer<dsl::one_hot_rule, ShapeOf<Labels>, Ints<Classes>>;
  static_assert(Rule::avoids(ShapeError::option_value),
                "one_hot: there must be at least one class");
  static_assert(Rule::avoids(ShapeError::rank), "one_hot: the result would have more than 8 axes");
  using Shape = ResultShape<Rule, Types>;
  return CheckedLike<Labels, Shape, dsl::one_hot, Shape>{};
}

}  // namespace detail

/// Picks along an axis, as `torch.gather` does.
template <int Axis, Expression X, Expression Indices>
constexpr auto gather(const X& x, const Indices& indices) {
  using namespace detail;
  return make(check_gather<Axis, Spec<X>, Spec<Indices>>(), x, indices);
}

/// The row of a weight [rows, features] that each index names.
template <Expression Indices, Expression W>
constexpr auto embedding(const Indices& indices, const W& weight) {
  using namespace detail;
  return make(check_embedding<Spec<Indices>, Spec<W>>(), indices, weight);
}

/// Adds a last axis of int64, with 1 at each label and 0 elsewhere.
template <int Classes, Expression Labels>
constexpr auto one_hot(const Labels& labels) {
  return detail::make(detail::check_one_hot<detail::Spec<Labels>, Classes>(), labels);
}

}  // namespace etch
