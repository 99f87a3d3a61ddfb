// Convolutions as layers. The kernel is an `int`, or one for each axis as in `Kernel<3, 1>{}`. They
// take their op's options, and `NoBias` and `double`.
#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/conv.hpp>

namespace etch {

namespace detail {

template <class T, int Rows, int Columns, class Given, std::size_t... Axis>
auto kernel_tensor(std::index_sequence<Axis...>)
    -> Tensor<T, Rows, Columns, static_cast<int>(dsl::along(Given::value.kernel, Axis, 1))...>;

/// Those of a layer's options that its op does not take.
inline constexpr option::Set conv_layer_options = element_and_bias_options | option::kernel;

template <int Axes, bool Transposed, int In, int Out, class... Options>
struct ConvLayer {
 private:
  using Given = SettingsOf<Options...>;
  static constexpr bool known =
      Given::value.only(dsl::conv_options | conv_layer_options |
                        (Transposed ? option::output_padding : option::Set{}));
  static constexpr bool sized = Given::value.kernel.count == 1 || Given::value.kernel.count == Axes;
  static constexpr int groups = Given::value.groups > 0 ? static_cast<int>(Given::value.groups) : 1;
  static constexpr bool divides = In % groups == 0 && Out % groups == 0;
  static_assert(known, "Conv: a layer takes its op's options, NoBias and double, each once");
  static_assert(sized || !known, "Conv: the kernel needs one number, or one for each spatial axis");
  static_assert(divides || !known, "Conv: the groups must divide both channel counts");

  using T = LayerElement<Options...>;
  static constexpr int rows = Transposed ? In : Out;
  using Weight = decltype(kernel_tensor<T, rows, (Transposed ? Out : In) / groups, Given>(
      std::make_index_sequence<Axes>{}));
  using Bias = BiasOf<Tensor<T, Out>, Options...>;
  using Window = SettingsWithout<conv_layer_options, Options...>;

 public:
  ETCH_MODULE(ConvLayer, (Weight, weight), (Bias, bias));

  void init(Rng& rng) {
    const auto fan_in = static_cast<double>(ShapeOf<Weight>::value.count(1, Axes + 2).offset);
    init_weights(weight, fan_in, rng);
    init_weights(bias, fan_in, rng);
  }

  // It calls the check itself, since going through the op would lengthen every error.
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    if constexpr (!known || !sized || !divides) {
      return Tensor<T, Invalid{}>{};
    } else if constexpr (Transposed && is_tensor<Bias>) {
      return make(check_conv_transpose<Axes, Window, Spec<X>, Weight, Bias>(), x, weight, bias);
    } else if constexpr (Transposed) {
      return make(check_conv_transpose<Axes, Window, Spec<X>, Weight>(), x, weight);
    } else if constexpr (is_tensor<Bias>) {
      return make(check_conv<Axes, Window, Spec<X>, Weight, Bias>(), x, weight, bias);
    } else {
      return make(check_conv<Axes, Window, Spec<X>, Weight>(), x, weight);
    }
  }
};

}  // namespace detail

namespace nn {

/// `conv1d` with its own weight and bias.
template <int In, int Out, auto Width, class... Options>
using Conv1d = detail::ConvLayer<1, false, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv2d` with its own weight and bias.
template <int In, int Out, auto Width, class... Options>
using Conv2d = detail::ConvLayer<2, false, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv3d` with its own weight and bias.
template <int In, int Out, auto Width, class... Options>
using Conv3d = detail::ConvLayer<3, false, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv_transpose1d` with its own weight and bias.
template <int In, int Out, auto Width, class... Options>
using ConvTranspose1d =
    detail::ConvLayer<1, true, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv_transpose2d` with its own weight and bias.
template <int In, int Out, auto Width, class... Options>
using ConvTranspose2d =
    detail::ConvLayer<2, true, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv_transpose3d` with its own weight and bias.
template <int In, int Out, auto Width, class... Options>
using ConvTranspose3d =
    detail::ConvLayer<3, true, In, Out, detail::AsOption<Kernel, Width>, Options...>;

}  // namespace nn

}  // namespace etch
