#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/window.hpp>

namespace etch::nn {

/// `conv2d` with a square kernel. It takes that op's options, and `NoBias` and `double`.
template <int In, int Out, int Size, class... Options>
struct Conv2d {
 private:
  using Given = detail::SettingsOf<Options...>;
  static constexpr unsigned own = detail::option::no_bias | detail::option::element_type;
  static constexpr bool known = Given::value.only(detail::dsl::conv_options | own);
  static constexpr int groups = Given::value.groups > 0 ? static_cast<int>(Given::value.groups) : 1;
  static constexpr bool divides = In % groups == 0 && Out % groups == 0;
  static_assert(known, "Conv2d: it takes conv2d's options, NoBias and double, each once");
  static_assert(divides || !known, "Conv2d: the groups must divide both channel counts");
  static constexpr bool biased = !Given::value.has(detail::option::no_bias);
  using T = detail::LayerElement<Options...>;
  using Weight = Tensor<T, Out, In / groups, Size, Size>;
  using Bias = std::conditional_t<biased, Tensor<T, Out>, detail::Absent>;
  using Window = detail::SettingsWithout<own, Options...>;

 public:
  ETCH_MODULE(Conv2d, (Weight, weight), (Bias, bias));

  void init(Rng& rng) {
    const detail::Index fan_in = detail::Index{In / groups} * Size * Size;
    detail::init_weights(weight, fan_in, rng);
    detail::init_weights(bias, fan_in, rng);
  }

  // It calls the check itself, since going through `conv2d` would lengthen every error.
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    using namespace detail;
    if constexpr (!known || !divides) {
      return Tensor<T, Invalid{}>{};
    } else if constexpr (biased) {
      return make(check_conv<2, Window, Spec<X>, Weight, Bias>(), x, weight, bias);
    } else {
      return make(check_conv<2, Window, Spec<X>, Weight>(), x, weight);
    }
  }
};

}  // namespace etch::nn
