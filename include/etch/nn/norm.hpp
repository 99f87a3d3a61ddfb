// The norms as layers. Each takes the options `Eps` and an element type.
#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/norm.hpp>
#include <etch/ops/operators.hpp>

namespace etch {

namespace detail {

template <class T, class Option>
struct TensorOfSize {
  using Type = void;
};

template <class T, auto... E>
struct TensorOfSize<T, Size<E...>> {
  using Type = NewTensor<T, as_extent<E>...>;
};

inline constexpr option::Set instance_norm_layer_options = element_option | option::affine;

}  // namespace detail

namespace nn {

/// `batch_norm` of [batch, channels, ...], with any number of further axes. It also takes
/// `Momentum`.
template <auto Channels, class... Options>
struct BatchNorm {
 private:
  using Given = detail::SettingsWithout<detail::element_option, Options...>;
  static constexpr bool known = Given::value.only(detail::option::eps | detail::option::momentum);
  static_assert(known,
                "BatchNorm: it takes the options Eps, Momentum and an element type, each once");
  using Settings = std::conditional_t<known, Given, detail::SettingsOf<>>;
  using Vector = detail::NewTensor<detail::LayerElement<Options...>, detail::as_extent<Channels>>;

 public:
  ETCH_MODULE(BatchNorm, (Vector, weight), (Vector, bias), (State<Vector>, running_mean),
              (State<Vector>, running_var), (State<Scalar<std::int64_t>>, num_batches_tracked));
  ETCH_DETAIL_EQUALS(BatchNorm, BatchNorm<detail::as_extent<Channels>, Options...>);

  void init(Rng& /*rng*/) {
    weight = ones<Vector>(detail::layer_sizes(weight));
    running_var = ones<Vector>(detail::layer_sizes(weight));
  }

  template <Expression X, class Mode = detail::NoMode>
  constexpr auto operator()(const X& x, Mode /*mode*/ = {}) const {
    using namespace detail;
    return apply_batch_norm<Settings, Mode>(
        check_batch_norm<Settings, Mode, false, Spec<X>, Vector>(), x, running_mean, running_var,
        weight, bias);
  }

  template <Expression X, detail::Trains Mode>
  constexpr auto operator()(const X& x, Mode /*mode*/) {
    using namespace detail;
    num_batches_tracked += 1;
    return apply_batch_norm<Settings, Mode>(
        check_batch_norm<Settings, Mode, true, Spec<X>, Vector>(), x, running_mean, running_var,
        weight, bias);
  }
};

/// PyTorch's names for `BatchNorm`.
template <auto Channels, class... Options>
  requires detail::spelled<BatchNorm<detail::copied<Channels>(), Options...>>
using BatchNorm1d = BatchNorm<Channels, Options...>;
template <auto Channels, class... Options>
  requires detail::spelled<BatchNorm<detail::copied<Channels>(), Options...>>
using BatchNorm2d = BatchNorm<Channels, Options...>;
template <auto Channels, class... Options>
  requires detail::spelled<BatchNorm<detail::copied<Channels>(), Options...>>
using BatchNorm3d = BatchNorm<Channels, Options...>;

/// `layer_norm` over a last axis of `Features`, or over several: `LayerNorm<Size<4, 8>{}>`. It also
/// takes `NoBias`.
template <auto Features, class... Options>
struct LayerNorm {
 private:
  using Settings = detail::SettingsWithout<detail::element_and_bias_options, Options...>;
  using Weight = typename detail::TensorOfSize<detail::LayerElement<Options...>,
                                               detail::AsOption<Size, Features>>::Type;
  static_assert(!std::is_void_v<Weight>,
                "LayerNorm: the features are an extent, or as in Size<4, 8>{}");
  using Bias = detail::BiasOf<Weight, Options...>;

 public:
  ETCH_MODULE(LayerNorm, (Weight, weight), (Bias, bias));
  static constexpr bool etch_is_layer_norm = true;

  void init(Rng& /*rng*/) { weight = ones<Weight>(detail::layer_sizes(weight)); }

  template <Expression X>
  constexpr auto operator()(const X& x) const {
    using namespace detail;
    if constexpr (is_tensor<Bias>) {
      return make(check_layer_norm<Settings, Spec<X>, Weight, Bias>(), x, weight, bias);
    } else {
      return make(check_layer_norm<Settings, Spec<X>, Weight>(), x, weight);
    }
  }
};

/// `group_norm` in `Count` groups.
template <auto Count, auto Channels, class... Options>
struct GroupNorm {
 private:
  using Settings = detail::SettingsWithout<detail::element_option, Groups<Count>, Options...>;
  using Vector = detail::NewTensor<detail::LayerElement<Options...>, detail::as_extent<Channels>>;

 public:
  ETCH_MODULE(GroupNorm, (Vector, weight), (Vector, bias));
  ETCH_DETAIL_EQUALS(GroupNorm,
                     GroupNorm<detail::as_extent<Count>, detail::as_extent<Channels>, Options...>);

  void init(Rng& /*rng*/) { weight = ones<Vector>(detail::layer_sizes(weight)); }

  template <Expression X>
  constexpr auto operator()(const X& x) const {
    using namespace detail;
    return make(check_group_norm<Settings, Spec<X>, Vector, Vector>(), x, weight, bias);
  }
};

/// `rms_norm` over a last axis of `Features`, or over several: `RMSNorm<Size<4, 8>{}>`.
template <auto Features, class... Options>
struct RMSNorm {
 private:
  using Settings = detail::SettingsWithout<detail::element_option, Options...>;
  using Weight = typename detail::TensorOfSize<detail::LayerElement<Options...>,
                                               detail::AsOption<Size, Features>>::Type;
  static_assert(!std::is_void_v<Weight>,
                "RMSNorm: the features are an extent, or as in Size<4, 8>{}");

 public:
  ETCH_MODULE(RMSNorm, (Weight, weight));
  static constexpr bool etch_is_layer_norm = true;

  void init(Rng& /*rng*/) { weight = ones<Weight>(detail::layer_sizes(weight)); }

  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_rms_norm<Settings, detail::Spec<X>, Weight>(), x, weight);
  }
};

/// `InstanceNorm` has a weight and a bias.
struct Affine : detail::Flag<detail::option::affine> {};

/// `instance_norm` of [batch, channels, spatial...]. As in PyTorch, it has parameters only with the
/// option `Affine`. It keeps no running statistics.
template <auto Channels, class... Options>
struct InstanceNorm {
 private:
  using Settings = detail::SettingsWithout<detail::instance_norm_layer_options, Options...>;
  static constexpr bool affine = detail::SettingsOf<Options...>::value.has(detail::option::affine);
  using Vector = detail::NewTensor<detail::LayerElement<Options...>, detail::as_extent<Channels>>;
  using Parameter = std::conditional_t<affine, Vector, detail::Absent>;

 public:
  ETCH_MODULE(InstanceNorm, (Parameter, weight), (Parameter, bias));

  void init(Rng& /*rng*/) {
    if constexpr (affine) weight = ones<Vector>(detail::layer_sizes(weight));
  }

  template <Expression X>
  constexpr auto operator()(const X& x) const {
    using namespace detail;
    if constexpr (affine) {
      return make(check_instance_norm<Settings, Spec<X>, Vector, Vector>(), x, weight, bias);
    } else {
      return make(check_instance_norm<Settings, Spec<X>>(), x);
    }
  }
};

/// PyTorch's names for `InstanceNorm`.
template <auto Channels, class... Options>
  requires detail::spelled<InstanceNorm<detail::copied<Channels>(), Options...>>
using InstanceNorm1d = InstanceNorm<Channels, Options...>;
template <auto Channels, class... Options>
  requires detail::spelled<InstanceNorm<detail::copied<Channels>(), Options...>>
using InstanceNorm2d = InstanceNorm<Channels, Options...>;
template <auto Channels, class... Options>
  requires detail::spelled<InstanceNorm<detail::copied<Channels>(), Options...>>
using InstanceNorm3d = InstanceNorm<Channels, Options...>;

}  // namespace nn

}  // namespace etch
