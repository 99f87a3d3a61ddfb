#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/attention.hpp>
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
  static_assert(Rule::avoids(ShapeError::broadcast), "attention: the batch axes do not broadcast");
  static_assert(Rule::avoids(ShapeError::mask),
                "attention: the mask does not broadcast to [..., queries, keys]");
  return CheckedLike<Query, ResultShape<Rule, Types, std::bool_constant<typed>>,
                     either<masked>(dsl::masked_attention, dsl::attention), Options>{};
}

}  // namespace detail

/// softmax(query key^T / sqrt(features)) value, on operands [..., length, features]. A bool mask is
/// true where a query may see a key; a real one is added to the scores. A query that sees no key
/// gives zeros. Options: `IsCausal`, `Scale`.
template <class... Options, Expression Q, Expression K, Expression V, Expression... Mask>
  requires(sizeof...(Mask) <= 1)
constexpr auto scaled_dot_product_attention(const Q& query, const K& key, const V& value,
                                            const Mask&... mask) {
  using namespace detail;
  return make(check_attention<SettingsOf<Options...>, Spec<Q>, Spec<K>, Spec<V>, Spec<Mask>...>(),
              query, key, value, mask...);
}

}  // namespace etch
