#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/matmul.hpp>
#include <etch/options.hpp>

namespace etch::nn {

/// `x` times the transpose of `weight`, plus `bias`. Options: `NoBias`, `double`.
template <int In, int Out, class... Options>
struct Linear {
 private:
  using Given = detail::SettingsOf<Options...>;
  static constexpr bool known = Given::value.only(detail::element_and_bias_options);
  static_assert(known, "Linear: it takes the options NoBias and double, each once");
  using T = detail::LayerElement<Options...>;
  using Weight = Tensor<T, Out, In>;
  using Bias = detail::BiasOf<Tensor<T, Out>, Options...>;

 public:
  ETCH_MODULE(Linear, (Weight, weight), (Bias, bias));

  void init(Rng& rng) {
    detail::init_weights(weight, In, rng);
    detail::init_weights(bias, In, rng);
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
