// Ops that take int64 indices. One that is negative or out of range throws.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/indexing.hpp>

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

template <int Axis, class X, class Indices>
constexpr auto check_index_select() {
  using Types = decltype(check_elements<Domain::index, Indices>());
  using Rule = Infer<dsl::index_select_rule, ShapeOf<X>, ShapeOf<Indices>, Ints<Axis>>;
  static_assert(Rule::avoids(ShapeError::axis), "index_select: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::rank), "index_select: the indices have one axis, or none");
  return CheckedLike<X, ResultShape<Rule, Types>, dsl::index_select, Ints<Axis>>{};
}

template <auto Op, int Axis, class X, class Indices, class Source>
constexpr auto check_scatter() {
  using Picks = decltype(check_elements<Domain::index, Indices>());
  using Types =
      decltype(check_elements<Domain::any, X, std::conditional_t<Picks::value, Source, X>>());
  using Rule =
      Infer<dsl::scatter_rule, ShapeOf<X>, ShapeOf<Indices>, SpecShape<Source>, Ints<Axis>>;
  static_assert(Rule::avoids(ShapeError::axis), "scatter: the axis is out of range");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "scatter: the indices need the input's rank, and no longer extents than the source "
                "has, or than the input has off the axis");
  return CheckedLike<X, ResultShape<Rule, Picks, Types>, Op, Ints<Axis>>{};
}

/// `T` is the result's element type.
template <class Indices, class Table, class T>
constexpr auto check_embedding() {
  using Rows = decltype(check_elements<Domain::index, Indices>());
  using Types = decltype(check_elements<Rows::value && !RealElement<T> ? Domain::real : Domain::any,
                                        Table>());
  using Rule = Infer<dsl::embedding_rule, ShapeOf<Indices>, ShapeOf<Table>>;
  constexpr bool ranked = !Rows::value || Rule::avoids(ShapeError::rank);
  static_assert(ranked,
                "embedding: it needs indices of at most 7 axes, and a weight [rows, features]");
  using Shape = ResultShape<Rule, Rows, Types>;
  return Checked<Formula<dsl::embedding, Shape>, T, T, Shape>{};
}

template <class Labels, auto Classes>
constexpr auto check_one_hot() {
  using Types = decltype(check_elements<Domain::index, Labels>());
  using Rule = Infer<dsl::one_hot_rule, ShapeOf<Labels>, ExtentArguments<Classes>>;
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

/// The positions along an axis that a vector of indices names.
template <int Axis, Expression X, Expression Indices>
constexpr auto index_select(const X& x, const Indices& indices) {
  using namespace detail;
  return make(check_index_select<Axis, Spec<X>, Spec<Indices>>(), x, indices);
}

/// `x`, with each element of the source in the place that `gather` would take it from. Where
/// several meet, the last stays. The source may be a number or a scalar.
template <int Axis, Expression X, Expression Indices, detail::Operand Source>
constexpr auto scatter(const X& x, const Indices& indices, const Source& source) {
  using namespace detail;
  return make(check_scatter<dsl::scatter, Axis, Spec<X>, Spec<Indices>, Spec<Source>>(), x, indices,
              source);
}

/// As `scatter`, but each element is added to what is there.
template <int Axis, Expression X, Expression Indices, detail::Operand Source>
constexpr auto scatter_add(const X& x, const Indices& indices, const Source& source) {
  using namespace detail;
  return make(check_scatter<dsl::scatter_add, Axis, Spec<X>, Spec<Indices>, Spec<Source>>(), x,
              indices, source);
}

/// The row of a weight [rows, features] that each index names. A quantised one gives floats.
template <Expression Indices, Expression W>
constexpr auto embedding(const Indices& indices, const W& weight) {
  using namespace detail;
  using T = std::conditional_t<QuantizedElement<typename W::Element>, float, typename W::Element>;
  return make(check_embedding<Spec<Indices>, Spec<W>, T>(), indices, weight);
}

/// Adds a last axis of int64, with 1 at each label and 0 elsewhere.
template <auto Classes, Expression Labels>
constexpr auto one_hot(const Labels& labels) {
  return detail::make(detail::check_one_hot<detail::Spec<Labels>, Classes>(), labels);
}

}  // namespace etch
