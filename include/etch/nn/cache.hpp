#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/attention.hpp>
#include <etch/ops/extents.hpp>
#include <etch/ops/operators.hpp>
#include <etch/ops/placed_slices.hpp>
#include <etch/ops/pointwise.hpp>

namespace etch {

namespace detail {

/// Gives the result's shape. `Tokens` is what the cache takes for the query's length.
template <class Tokens, class Query, class Key, class Value>
constexpr auto check_cached() {
  using Types = decltype(check_elements<Domain::real, Query, Key, Value>());
  using Wanted = TensorWith<typename Query::Element, ShapeOf<Tokens>>;
  constexpr bool typed =
      !Types::value ||
      std::is_same_v<Computed<typename Query::Element>, Computed<typename Tokens::Element>>;
  constexpr bool fit = !Types::value || !typed ||
                       (Query::rank == 4 && ShapeOf<Key>::value == ShapeOf<Wanted>::value &&
                        ShapeOf<Value>::value == ShapeOf<Wanted>::value);
  static_assert(typed,
                "attend: a cache of doubles takes doubles, and any other floats or 16-bit reals");
  static_assert(fit,
                "attend: the key and the value are [batch, heads, length, size], with the cache's "
                "extents and the query's length");
  return std::bool_constant<(Types::value && typed && fit)>{};
}

}  // namespace detail

namespace nn {

/// The keys and values of the tokens so far, for one layer of causal attention. Make one with
/// `zeros`. `filled` counts the tokens; lower it to forget the last ones.
template <class T, auto Batch, auto Heads, auto Capacity, auto Size>
struct KeyValueCache {
 private:
  template <auto Length>
  using Tokens = detail::NewTensor<T, detail::as_extent<Batch>, detail::as_extent<Heads>,
                                   detail::as_extent<Length>, detail::as_extent<Size>>;
  using Store = Tokens<Capacity>;

 public:
  ETCH_MODULE(KeyValueCache, (State<Store>, keys), (State<Store>, values), (State<Scalar<std::int64_t>>, filled));

  /// Appends `key` and `value`, [batch, heads, length, size], in place. Each query then attends to
  /// the tokens up to its own. The query may have several heads for each of the cache's. Throws,
  /// and changes nothing, if the tokens do not fit. Option: `Scale`.
  template <class... Options, Expression Q, Expression K, Expression V>
  constexpr auto attend(const Q& query, const K& key, const V& value) {
    using namespace detail;
    using Given = SettingsOf<Options...>;
    constexpr auto count = extent_of<Q, (Q::rank == 4 ? 2 : 0)>;
    if constexpr (!decltype(check_cached<Tokens<count>, Spec<Q>, Spec<K>, Spec<V>>())::value) {
      return Tensor<typename Q::Element, Invalid{}>{};
    } else {
      using Read = TensorWith<typename Q::Element, ShapeOf<Store>>;
      using Rule = decltype(check_attention<Given, Spec<Q>, Spec<Read>, Spec<Read>>());
      const Store all_keys = appended(keys, eval(cast<T>(key)));
      const Store all_values = appended(values, eval(cast<T>(value)));
      auto result = eval(make(continued<Given>(Rule{}), query, all_keys, all_values, filled));
      filled = filled + extent_value<std::int64_t, 2>(key);
      keys = all_keys;
      values = all_values;
      return result;
    }
  }

 private:
  template <class X>
  [[nodiscard]] constexpr auto appended(const Store& store, const X& tokens) const {
    using namespace detail;
    constexpr auto formula = dsl::update_slice<dsl::IndexRole::cache_position>;
    return make(CheckedLike<Store, ShapeOf<Store>, formula, Ints<2>>{}, store, tokens, filled);
  }

  template <class Given, class Op, class Element, class Shape>
  static constexpr auto continued(detail::Checked<Op, Element, Element, Shape> /*plain*/) {
    using Continued = detail::Formula<detail::dsl::continued_attention, Given>;
    return detail::Checked<Continued, Element, Element, Shape>{};
  }
};

}  // namespace nn

}  // namespace etch
