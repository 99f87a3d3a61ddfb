// The activations and dropout as modules.
#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/activations.hpp>
#include <etch/ops/dropout.hpp>
#include <etch/ops/pointwise.hpp>
#include <etch/ops/reduce.hpp>

namespace etch::nn {

/// Gives its input. It ignores a mode, so it can stand in for any layer.
struct Identity {
  template <Expression X, class Mode = detail::NoMode>
  constexpr auto operator()(const X& x, Mode /*mode*/ = {}) const {
    return x;
  }
};

/// `relu`.
struct ReLU {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return relu(x);
  }
};

/// `relu6`.
struct ReLU6 {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return relu6(x);
  }
};

/// `silu`.
struct SiLU {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return silu(x);
  }
};

/// `sigmoid`.
struct Sigmoid {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return sigmoid(x);
  }
};

/// `tanh`.
struct Tanh {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return tanh(x);
  }
};

/// `softplus`.
struct Softplus {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return softplus(x);
  }
};

/// `hardsigmoid`.
struct Hardsigmoid {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return hardsigmoid(x);
  }
};

/// `hardswish`.
struct Hardswish {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return hardswish(x);
  }
};

/// `mish`.
struct Mish {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return mish(x);
  }
};

/// `prelu`, with one slope or one for each channel. They start at 0.25. Option: an element type.
template <auto Channels = 1, class... Options>
struct PReLU {
 private:
  static constexpr bool known =
      detail::SettingsOf<Options...>::value.only(detail::option::element_type);
  static_assert(known, "PReLU: its only option is an element type");

  using Weight = detail::NewTensor<detail::LayerElement<Options...>, detail::as_extent<Channels>>;

 public:
  ETCH_MODULE(PReLU, (Weight, weight));

  void init(Rng& /*rng*/) { weight = full<Weight>(0.25, detail::layer_sizes(weight)); }

  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_prelu<detail::Spec<X>, Weight>(), x, weight);
  }
};

/// `leaky_relu`.
template <auto NegativeSlope = 0.01>
struct LeakyReLU {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return leaky_relu(x, NegativeSlope);
  }
};

/// `elu`.
template <auto Alpha = 1.0>
struct ELU {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return elu(x, Alpha);
  }
};

/// `gelu`, with its option.
template <class... Options>
struct GELU {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return gelu<Options...>(x);
  }
};

/// `softmax`.
template <int Axis = -1>
struct Softmax {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return softmax<Axis>(x);
  }
};

/// `log_softmax`.
template <int Axis = -1>
struct LogSoftmax {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return log_softmax<Axis>(x);
  }
};

/// `dropout`, with probability `P`.
template <auto P = 0.5>
struct Dropout {
  static_assert(P >= 0 && P <= 1, "Dropout: the probability is from 0 to 1");

  template <Expression X, class Mode = detail::NoMode>
  constexpr detail::TensorOf<X> operator()(const X& x, Mode mode = {}) const {
    return detail::apply_dropout(detail::check_dropout<detail::Spec<X>, Mode>(), x, P, mode);
  }
};

}  // namespace etch::nn
