// The norms as layers. Each takes the options `Eps` and `double`.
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

template <class T, int... E>
struct TensorOfSize<T, Size<E...>> {
  using Type = Tensor<T, E...>;
};

}  // namespace detail

namespace nn {

/// `batch_norm` of [batch, channels, ...], with any number of further axes. It also takes
/// `Momentum`.
template <int Channels, class... Options>
struct BatchNorm {
 private:
  using Given = detail::SettingsWithout<detail::element_option, Options...>;
  static constexpr bool known = Given::value.only(detail::option::eps | detail::option::momentum);
  static_assert(known, "BatchNorm: it takes the options Eps, Momentum and double, each once");
  using Settings = std::conditional_t<known, Given, detail::SettingsOf<>>;
  using Vector = Tensor<detail::LayerElement<Options...>, Channels>;

 public:
  ETCH_MODULE(BatchNorm, (Vector, weight), (Vector, bias), (State<Vector>, running_mean),
              (State<Vector>, running_var), (State<Scalar<std::int64_t>>, num_batches_tracked));

  void init(Rng& /*rng*/) {
    weight = ones<Vector>();
    running_var = ones<Vector>();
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
template <int Channels, class... Options>
using BatchNorm1d = BatchNorm<Channels, Options...>;
template <int Channels, class... Options>
using BatchNorm2d = BatchNorm<Channels, Options...>;
template <int Channels, class... Options>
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
                "LayerNorm: the features are an int, or as in Size<4, 8>{}");
  using Bias = detail::BiasOf<Weight, Options...>;

 public:
  ETCH_MODULE(LayerNorm, (Weight, weight), (Bias, bias));

  void init(Rng& /*rng*/) { weight = ones<Weight>(); }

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
template <int Count, int Channels, class... Options>
struct GroupNorm {
 private:
  using Settings = detail::SettingsWithout<detail::element_option, Groups<Count>, Options...>;
  using Vector = Tensor<detail::LayerElement<Options...>, Channels>;

 public:
  ETCH_MODULE(GroupNorm, (Vector, weight), (Vector, bias));

  void init(Rng& /*rng*/) { weight = ones<Vector>(); }

  template <Expression X>
  constexpr auto operator()(const X& x) const {
    using namespace detail;
    return make(check_group_norm<Settings, Spec<X>, Vector, Vector>(), x, weight, bias);
  }
};

}  // namespace nn

}  // namespace etch
