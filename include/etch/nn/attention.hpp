#pragma once

#include <etch/nn/linear.hpp>
#include <etch/ops/attention.hpp>
#include <etch/ops/extents.hpp>
#include <etch/ops/operators.hpp>
#include <etch/ops/shape.hpp>

namespace etch::nn {

/// Attention in several heads over [batch, length, features], as PyTorch's with `batch_first`. It
/// gives the output alone. Options: `IsCausal`, `Scale`, `NoBias`, an element type.
template <auto Features, int Heads, class... Options>
struct MultiheadAttention {
 private:
  static constexpr auto features = detail::as_extent<Features>;
  static constexpr detail::dsl::Dim width = detail::dim_of<features>();
  static constexpr bool divides = Heads > 0 && (!width.is_static() || width.offset % Heads == 0);
  static_assert(divides, "MultiheadAttention: the heads must divide the features");
  using T = detail::LayerElement<Options...>;
  using Settings = detail::SettingsWithout<detail::element_and_bias_options, Options...>;
  using Weight = detail::NewTensor<T, detail::times<features, 3>, features>;
  using Bias = detail::BiasOf<detail::NewTensor<T, detail::times<features, 3>>, Options...>;
  static constexpr bool biased = detail::is_tensor<Bias>;
  using Output = std::conditional_t<biased, Linear<features, features, T>,
                                    Linear<features, features, T, NoBias>>;

 public:
  ETCH_MODULE(MultiheadAttention, (Weight, in_proj_weight), (Bias, in_proj_bias), (Output, out_proj));
  ETCH_DETAIL_EQUALS(MultiheadAttention, MultiheadAttention<features, Heads, Options...>);

  void init(Rng& rng) {
    const auto inputs = static_cast<double>(in_proj_weight.extent(1));
    detail::init_weights(in_proj_weight, 4 * inputs / 6, rng);  // Glorot: 6 / (in + out)
    if constexpr (biased) out_proj.bias = zeros<decltype(out_proj.bias)>(sizes_of(out_proj.bias));
  }

  /// Self-attention.
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    const Tensor all = project<0, 3>(x);
    return attend(part<-1, 0, 1>(all), part<-1, 1, 2>(all), part<-1, 2, 3>(all));
  }

  /// A mask broadcasts to [batch, heads, queries, keys]. As in PyTorch's layer, and unlike in
  /// `scaled_dot_product_attention`, a bool one is true where a key is hidden.
  template <Expression Q, Expression K, Expression V, Expression... Mask>
    requires(sizeof...(Mask) <= 1)
  constexpr auto operator()(const Q& query, const K& key, const V& value,
                            const Mask&... mask) const {
    return attend(project<0, 1>(query), project<1, 2>(key), project<2, 3>(value), visible(mask)...);
  }

 private:
  /// Of the query's, the key's and the value's features, those from `First` up to `Last`.
  template <int Axis, int First, int Last, class X>
  static constexpr auto part(const X& x) {
    return slice<Axis, detail::times<features, First>, detail::times<features, Last>>(x);
  }

  /// Applies the projections from `First` up to `Last`, of query, key and value.
  template <int First, int Last, class X>
  [[nodiscard]] constexpr auto project(const X& x) const {
    const auto weight = part<0, First, Last>(in_proj_weight);
    if constexpr (biased) {
      return linear(x, weight, part<0, First, Last>(in_proj_bias));
    } else {
      return linear(x, weight);
    }
  }

  template <class Mask>
  static constexpr auto visible(const Mask& mask) {
    if constexpr (std::is_same_v<typename Mask::Element, bool>) {
      return !mask;
    } else {
      return mask;
    }
  }

  template <class X>
  static constexpr auto in_heads(const X& x) {
    constexpr int count = divides ? Heads : 1;
    constexpr auto each = detail::spelled_out<features / count>();
    return transpose<-3, -2>(unflatten<-1, count, -1>(ending_in<detail::times<each, count>>(x)));
  }

  /// Whether the heads divide a run-time extent is checked in the call.
  template <auto Extent, class X>
  static constexpr auto ending_in(const X& x) {
    if constexpr (!detail::ShapeOf<X>::valid ||
                  detail::dim_of<Extent>() == detail::dim_of<extent_of<X, -1>>()) {
      return x;
    } else {
      return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
        return same_extents<detail::NewTensor<T, extent_of<X, Axis>..., Extent>>(x);
      }(std::make_integer_sequence<int, X::rank - 1>{});
    }
  }

  template <class Q, class K, class V, class... Mask>
  [[nodiscard]] constexpr auto attend(const Q& query, const K& key, const V& value,
                                      const Mask&... mask) const {
    using namespace detail;
    const auto op =
        check_attention<Settings, Spec<decltype(in_heads(query))>, Spec<decltype(in_heads(key))>,
                        Spec<decltype(in_heads(value))>, Spec<Mask>...>();
    const auto heads = make(op, in_heads(query), in_heads(key), in_heads(value), mask...);
    return out_proj(ending_in<features>(flatten<-2>(transpose<-3, -2>(heads))));
  }
};

}  // namespace etch::nn
