#pragma once

#include <etch/nn/linear.hpp>
#include <etch/ops/attention.hpp>
#include <etch/ops/operators.hpp>
#include <etch/ops/shape.hpp>

namespace etch::nn {

/// Attention in several heads over [batch, length, features], as PyTorch's with `batch_first`. It
/// gives the output alone. Options: `IsCausal`, `Scale`, `NoBias`, `double`.
template <int Features, int Heads, class... Options>
struct MultiheadAttention {
 private:
  static constexpr bool divides = Heads > 0 && Features % Heads == 0;
  static_assert(divides, "MultiheadAttention: the heads must divide the features");
  using T = detail::LayerElement<Options...>;
  using Settings = detail::SettingsWithout<detail::element_and_bias_options, Options...>;
  using Weight = Tensor<T, 3 * Features, Features>;
  using Bias = detail::BiasOf<Tensor<T, 3 * Features>, Options...>;
  static constexpr bool biased = detail::is_tensor<Bias>;
  using Output = std::conditional_t<biased, Linear<Features, Features, T>,
                                    Linear<Features, Features, T, NoBias>>;

 public:
  ETCH_MODULE(MultiheadAttention, (Weight, in_proj_weight), (Bias, in_proj_bias), (Output, out_proj));

  void init(Rng& rng) {
    detail::init_weights(in_proj_weight, 4.0 * Features / 6, rng);  // Glorot: 6 / (in + out)
    out_proj.bias = {};
  }

  /// Self-attention.
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    const Tensor all = project<0, 3>(x);
    return attend(slice<-1, 0, Features>(all), slice<-1, Features, 2 * Features>(all),
                  slice<-1, 2 * Features>(all));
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
  /// Applies the projections from `First` up to `Last`, of query, key and value.
  template <int First, int Last, class X>
  [[nodiscard]] constexpr auto project(const X& x) const {
    const auto weight = slice<0, First * Features, Last * Features>(in_proj_weight);
    if constexpr (biased) {
      return linear(x, weight, slice<0, First * Features, Last * Features>(in_proj_bias));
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
    return transpose<-3, -2>(unflatten<-1, divides ? Heads : 1, -1>(x));
  }

  template <class Q, class K, class V, class... Mask>
  [[nodiscard]] constexpr auto attend(const Q& query, const K& key, const V& value,
                                      const Mask&... mask) const {
    using namespace detail;
    const auto op =
        check_attention<Settings, Spec<decltype(in_heads(query))>, Spec<decltype(in_heads(key))>,
                        Spec<decltype(in_heads(value))>, Spec<Mask>...>();
    const auto heads = make(op, in_heads(query), in_heads(key), in_heads(value), mask...);
    return out_proj(flatten<-2>(transpose<-3, -2>(heads)));
  }
};

}  // namespace etch::nn
