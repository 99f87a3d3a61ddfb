// Making a module with its starting values.
#pragma once

#include <etch/options.hpp>
#include <etch/random.hpp>

namespace etch {

namespace detail {

struct Initialiser {
  Rng& rng;

  template <class T>
  void operator()(Key /*key*/, T& tree) {
    if constexpr (!is_tensor<T>) for_each_child(*this, tree);
    if constexpr (requires { tree.init(rng); }) tree.init(rng);
  }
};

/// Where a layer has no bias.
struct Absent {};

template <class... Options>
using LayerElement = std::conditional_t<(std::is_same_v<Options, double> || ...), double, float>;

template <class Bias, class... Options>
using BiasOf = std::conditional_t<(std::is_same_v<Options, NoBias> || ...), Absent, Bias>;

/// Uniform within 1 / sqrt(fan_in) of 0: PyTorch's default for weights and biases.
void draw_weights(Handle& handle, const TensorInfo& info, double fan_in, Rng& rng);

template <class X>
void init_weights(X& tensor, double fan_in, Rng& rng) {
  if constexpr (is_tensor<X>) draw_weights(Access::handle(tensor), info_for<X>(), fan_in, rng);
}

}  // namespace detail

namespace nn {

/// A module whose layers start as PyTorch's do. Each module that has `init(Rng&)` gets that call
/// after its members have been initialised.
template <class Module>
Module init(Rng& rng) {
  Module module{};
  if constexpr (decltype(detail::check_tree<detail::FlawOf<Module>>())::value) {
    detail::Initialiser{rng}({}, module);
  }
  return module;
}

}  // namespace nn

}  // namespace etch
