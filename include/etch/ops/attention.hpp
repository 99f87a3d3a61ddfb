#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/attention.hpp>
#include <etch/ops/dropout.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

template <class Options, class Query, class Key, class Value, class... Mask>
constexpr auto check_attention() {
  constexpr bool masked = sizeof...(Mask) > 0;
  using Types = decltype(check_elements<Domain::real, Query, Key, Value>());
  using Rule = Infer<either<masked>(dsl::masked_attention_rule, dsl::attention_rule),
                     ShapeOf<Query>, ShapeOf<Key>, ShapeOf<Value>, ShapeOf<Mask>..., Options>;
  constexpr bool typed =
      !Types::value || ((std::is_same_v<typename Mask::Element, bool> ||
                         std::is_same_v<typename Mask::Element, typename Query::Element>) &&
                        ...);
  static_assert(typed, "attention: a mask has bool elements, or those of the query");
  static_assert(Rule::avoids(ShapeError::option),
                "attention: it takes IsCausal and Scale, each once");
  static_assert(Rule::avoids(ShapeError::rank),
                "attention: each operand is [..., length, features]");
  static_assert(
      Rule::avoids(ShapeError::mismatch),
      "attention: query and key need the same features, and key and value the same length");
  static_assert(
      Rule::avoids(ShapeError::broadcast),
      "attention: the batch axes do not broadcast, or the key's heads do not divide the query's");
  static_assert(Rule::avoids(ShapeError::mask),
                "attention: the mask does not broadcast to [..., queries, keys]");
  return CheckedLike<Query, ResultShape<Rule, Types, std::bool_constant<typed>>,
                     either<masked>(dsl::masked_attention, dsl::attention), Options>{};
}

template <class Options, class Op, class T, class Shape, class Mode, class... Operands>
constexpr auto drop_attention(Checked<Op, T, T, Shape> plain, double p, Mode mode,
                              const Operands&... operands) {
  using Verdict = decltype(check_dropout<Scalar<float>, Mode>());
  if (!(p >= 0 && p <= 1)) dropout_needs_a_probability_from_0_to_1(p);
  if constexpr (!Verdict::valid || !Trains<Mode>) {
    return make(plain, operands...);
  } else {
    constexpr auto formula =
        either<(sizeof...(Operands) > 3)>(dsl::masked_dropping_attention, dsl::dropping_attention);
    return make(Checked<Formula<formula, Options>, T, T, Shape>{}, operands...,
                uniform<Scalar<double>>(mode.rng), p);
  }
}

}  // namespace detail

/// softmax(query key^T / sqrt(features)) value, on operands [..., length, features]. A bool mask is
/// true where a query may see a key; a real one is added to the scores. A query that sees no key
/// gives zeros. The key and the value may have fewer heads, on axis -3, than the query. Options:
/// `IsCausal`, `Scale`.
template <class... Options, Expression Q, Expression K, Expression V, Expression... Mask>
  requires(sizeof...(Mask) <= 1)
constexpr auto scaled_dot_product_attention(const Q& query, const K& key, const V& value,
                                            const Mask&... mask) {
  using namespace detail;
  return make(check_attention<SettingsOf<Options...>, Spec<Q>, Spec<K>, Spec<V>, Spec<Mask>...>(),
              query, key, value, mask...);
}

/// The same with `dropout` of the weights, which takes one draw.
template <class... Options, Expression Q, Expression K, Expression V, class Mode>
constexpr auto scaled_dot_product_attention(const Q& query, const K& key, const V& value, double p,
                                            Mode mode) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  return drop_attention<Given>(check_attention<Given, Spec<Q>, Spec<K>, Spec<V>>(), p, mode, query,
                               key, value);
}

/// The same with a mask and `dropout`.
template <class... Options, Expression Q, Expression K, Expression V, Expression Mask, class Mode>
constexpr auto scaled_dot_product_attention(const Q& query, const K& key, const V& value,
                                            const Mask& mask, double p, Mode mode) {
  using namespace detail;
  using Given = SettingsOf<Options...>;
  return drop_attention<Given>(check_attention<Given, Spec<Q>, Spec<K>, Spec<V>, Spec<Mask>>(), p,
                               mode, query, key, value, mask);
}

}  // namespace etch
