#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/matmul.hpp>
#include <etch/options.hpp>

namespace etch::nn {

/// `x` times the transpose of `weight`, plus `bias`. Options: `NoBias`, and an element type or
/// `Quantized`.
template <auto In, auto Out, class... Options>
struct Linear {
 private:
  static constexpr bool known = detail::suit_weight<Options...>(detail::option::no_bias);
  static_assert(known,
                "Linear: it takes NoBias, and an element type or Quantized<8> or <4>, each once");
  using T = detail::LayerElement<Options...>;
  using Weight = detail::NewTensor<detail::WeightElement<Options...>, detail::as_extent<Out>,
                                   detail::as_extent<In>>;
  using Bias = detail::BiasOf<detail::NewTensor<T, detail::as_extent<Out>>, Options...>;

 public:
  ETCH_MODULE(Linear, (Weight, weight), (Bias, bias));
  ETCH_DETAIL_EQUALS(Linear, Linear<detail::as_extent<In>, detail::as_extent<Out>, Options...>);

  void init(Rng& rng) {
    const auto fan_in = static_cast<double>(weight.extent(1));
    detail::init_weights(weight, fan_in, rng);
    detail::init_weights(bias, fan_in, rng);
  }

  // It calls the check itself, since going through `linear` would lengthen every error.
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    using namespace detail;
    if constexpr (is_tensor<Bias>) {
      return make(check_linear<Spec<X>, Weight, Bias>(), x, weight, bias);
    } else {
      return make(check_linear<Spec<X>, Weight>(), x, weight);
    }
  }
};

}  // namespace etch::nn
