// Convolutions as layers. The kernel is an `int`, or one for each axis as in `Kernel<3, 1>{}`. They
// take their op's options, and `NoBias` and an element type.
#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/conv.hpp>

namespace etch {

namespace detail {

/// `channels` is the weight's axis 0, and then the other side's, which the groups share out.
constexpr dsl::Outcome conv_weight_rule(dsl::Algebra& algebra, const dsl::Numbers& spatial,
                                        dsl::Shape channels, const Settings& settings) {
  if (is_below(settings.groups, 1)) return dsl::refuse(ShapeError::groups);
  channels.dims[1] = algebra.divide_exactly(channels.dims[1], settings.groups);
  if (!channels.dims[1].is_valid() ||
      !algebra.divide_exactly(channels.dims[0], settings.groups).is_valid())
    return dsl::refuse(ShapeError::groups);
  for (int axis = 0; axis < spatial.items[0]; ++axis)
    channels.push(dsl::fixed(dsl::along(settings.kernel, axis, 1)));
  return dsl::accept(channels);
}

/// Those of a layer's options that its op does not take.
inline constexpr option::Set conv_layer_options = element_and_bias_options | option::kernel;

template <int Axes, bool Transposed, auto In, auto Out, class... Options>
struct ConvLayer {
 private:
  using Given = SettingsOf<Options...>;
  static constexpr bool known =
      Given::value.only(dsl::conv_options | conv_layer_options |
                        (Transposed ? option::output_padding : option::Set{}));
  static constexpr bool sized = Given::value.kernel.count == 1 || Given::value.kernel.count == Axes;
  using Channels =
      std::conditional_t<Transposed, ExtentArguments<In, Out>, ExtentArguments<Out, In>>;
  using Rule = Infer<conv_weight_rule, Ints<Axes>, Channels, Given>;
  static constexpr bool divides = Rule::avoids(ShapeError::groups);
  static_assert(known,
                "Conv: a layer takes its op's options, NoBias and an element type, each once");
  static_assert(sized || !known, "Conv: the kernel needs one number, or one for each spatial axis");
  static_assert(divides || !known, "Conv: the groups must divide both channel counts");

  using T = LayerElement<Options...>;
  using Weight = TensorWith<T, ResultShape<Rule>>;
  using Bias = BiasOf<NewTensor<T, as_extent<Out>>, Options...>;
  using Window = SettingsWithout<conv_layer_options, Options...>;

 public:
  ETCH_MODULE(ConvLayer, (Weight, weight), (Bias, bias));
  ETCH_DETAIL_EQUALS(ConvLayer, ConvLayer<Axes, Transposed, as_extent<In>, as_extent<Out>,
                                          typename PlainOption<Options>::Type...>);

  void init(Rng& rng) {
    double fan_in = 1;
    for (int axis = 1; axis < Axes + 2; ++axis) fan_in *= static_cast<double>(weight.extent(axis));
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
template <auto In, auto Out, auto Width, class... Options>
  requires detail::spelled<detail::ConvLayer<1, false, detail::copied<In>(), detail::copied<Out>(),
                                             detail::AsOption<Kernel, Width>, Options...>>
using Conv1d = detail::ConvLayer<1, false, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv2d` with its own weight and bias.
template <auto In, auto Out, auto Width, class... Options>
  requires detail::spelled<detail::ConvLayer<2, false, detail::copied<In>(), detail::copied<Out>(),
                                             detail::AsOption<Kernel, Width>, Options...>>
using Conv2d = detail::ConvLayer<2, false, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv3d` with its own weight and bias.
template <auto In, auto Out, auto Width, class... Options>
  requires detail::spelled<detail::ConvLayer<3, false, detail::copied<In>(), detail::copied<Out>(),
                                             detail::AsOption<Kernel, Width>, Options...>>
using Conv3d = detail::ConvLayer<3, false, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv_transpose1d` with its own weight and bias.
template <auto In, auto Out, auto Width, class... Options>
  requires detail::spelled<detail::ConvLayer<1, true, detail::copied<In>(), detail::copied<Out>(),
                                             detail::AsOption<Kernel, Width>, Options...>>
using ConvTranspose1d =
    detail::ConvLayer<1, true, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv_transpose2d` with its own weight and bias.
template <auto In, auto Out, auto Width, class... Options>
  requires detail::spelled<detail::ConvLayer<2, true, detail::copied<In>(), detail::copied<Out>(),
                                             detail::AsOption<Kernel, Width>, Options...>>
using ConvTranspose2d =
    detail::ConvLayer<2, true, In, Out, detail::AsOption<Kernel, Width>, Options...>;

/// `conv_transpose3d` with its own weight and bias.
template <auto In, auto Out, auto Width, class... Options>
  requires detail::spelled<detail::ConvLayer<3, true, detail::copied<In>(), detail::copied<Out>(),
                                             detail::AsOption<Kernel, Width>, Options...>>
using ConvTranspose3d =
    detail::ConvLayer<3, true, In, Out, detail::AsOption<Kernel, Width>, Options...>;

}  // namespace nn

}  // namespace etch
