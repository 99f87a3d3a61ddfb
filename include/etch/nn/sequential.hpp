#pragma once

#include <etch/module.hpp>
#include <etch/nn/mode.hpp>

namespace etch {

namespace detail {

template <std::size_t K, class Layer>
struct Child {
  Layer layer;
};

/// A layer and the mode, on the right of `>>`. A fold of that operator runs the layers without
/// recursion, so an error has the same length at any depth.
template <class Layer, class Mode>
struct LayerCall {
  Layer& layer;
  Mode mode;
};

template <class X, class Layer, class Mode>
constexpr auto operator>>(const X& x, LayerCall<Layer, Mode> call) {
  using Plain = std::remove_const_t<Layer>;
  if constexpr (!std::is_same_v<Mode, NoMode> && requires(Plain& layer) { layer(x, call.mode); }) {
    return eval(call.layer(x, call.mode));
  } else {
    return eval(call.layer(x));
  }
}

template <class Numbers, class... Layers>
struct LayerList;

template <std::size_t... K, class... Layers>
struct LayerList<std::index_sequence<K...>, Layers...> : Child<K, Layers>... {
  template <Expression X, class Mode = NoMode>
  constexpr auto operator()(const X& x, Mode mode = {}) {
    return (eval(x) >> ... >> LayerCall<Layers, Mode>{this->Child<K, Layers>::layer, mode});
  }

  template <Expression X, class Mode = NoMode>
  constexpr auto operator()(const X& x, Mode mode = {}) const {
    return (eval(x) >> ... >> LayerCall<const Layers, Mode>{this->Child<K, Layers>::layer, mode});
  }

  static constexpr auto etch_members() {
    return Members<&Child<K, Layers>::layer...>{{(static_cast<void>(K), "")...}};
  }
};

}  // namespace detail

namespace nn {

/// Calls its layers in order, and passes the mode to those that take one. In a saved file they are
/// named 0, 1, and so on.
template <class... Layers>
struct Sequential : detail::LayerList<std::index_sequence_for<Layers...>, Layers...> {
  /// Layer number `K`.
  template <std::size_t K>
  constexpr auto& get() {
    return this->detail::Child<K, std::tuple_element_t<K, std::tuple<Layers...>>>::layer;
  }
  template <std::size_t K>
  [[nodiscard]] constexpr const auto& get() const {
    return this->detail::Child<K, std::tuple_element_t<K, std::tuple<Layers...>>>::layer;
  }
};

}  // namespace nn

}  // namespace etch
