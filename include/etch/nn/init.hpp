// Making a module with its starting values.
#pragma once

#include <etch/options.hpp>
#include <etch/random.hpp>

/// In a layer: converts to the layers that differ from it only in the types of their numbers.
#define ETCH_DETAIL_EQUALS(Layer, ...)                    \
  using EtchPlain = __VA_ARGS__;                          \
  template <::etch::detail::EqualLayer<Layer> Other>      \
  constexpr operator Other() const {                      \
    return ::etch::detail::converted_layer<Other>(*this); \
  }                                                       \
  static_assert(true)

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

template <class Default, class... Types>
struct FirstNotVoid {
  using Type = Default;
};

template <class Default, class T, class... Rest>
struct FirstNotVoid<Default, T, Rest...>
    : std::conditional_t<std::is_void_v<T>, FirstNotVoid<Default, Rest...>, FirstNotVoid<T>> {};

/// The element type that a layer's options name, or else `float`.
template <class... Options>
using LayerElement =
    typename FirstNotVoid<float, std::conditional_t<RealElement<Options>, Options, void>...>::Type;

/// The same for a weight that may be quantised.
template <class... Options>
using WeightElement =
    typename FirstNotVoid<LayerElement<Options...>,
                          std::conditional_t<QuantizedElement<Options>, Options, void>...>::Type;

/// Whether the options are among these, with an element type or a quantisation but not both.
template <class... Options>
constexpr bool suit_weight(const option::Set& others = {}) {
  const Settings& given = SettingsOf<Options...>::value;
  return given.only(others | option::element_type) || given.only(others | option::quantized);
}

template <class Bias, class... Options>
using BiasOf = std::conditional_t<(std::is_same_v<Options, NoBias> || ...), Absent, Bias>;

/// An extent of a layer, times a number.
template <auto E, int Factor = 1>
inline constexpr auto times = as_extent<as_extent<E> * Factor>;

/// `Linear<std::size_t{8}, 8>` is another type than `Linear<8, 8>`. A layer names the plainest type
/// that equals it, and converts to any other that names the same.
template <class To, class From>
concept EqualLayer = !std::is_same_v<To, From> && requires { typename To::EtchPlain; } &&
                     std::is_same_v<typename To::EtchPlain, typename From::EtchPlain>;

template <class To, class From>
constexpr To converted_layer(const From& layer) {
  To result;
  copy_leaves(Leaves(result).all(), Leaves(layer).all());
  return result;
}

/// Those that a constructor has given elements keep their sizes.
void size_new_leaves(LeafSpan leaves, const Sizes& sizes);

/// Throws if a name of the tensor has no size.
void require_sizes(const Handle& handle, const TensorInfo& info);

/// The sizes of a layer's tensor, which `nn::init` has set.
template <class X>
Sizes layer_sizes(const X& tensor) {
  require_sizes(Access::handle(tensor), info_for<X>());
  return sizes_of(tensor);
}

/// Uniform within 1 / sqrt(fan_in) of 0: PyTorch's default for weights and biases.
void draw_weights(Handle& handle, const TensorInfo& info, double fan_in, Rng& rng);

/// Normal numbers.
void draw_normal_weights(Handle& handle, const TensorInfo& info, Rng& rng);

template <class X>
void init_weights(X& tensor, double fan_in, Rng& rng) {
  if constexpr (is_tensor<X>) draw_weights(Access::handle(tensor), info_for<X>(), fan_in, rng);
}

}  // namespace detail

namespace nn {

/// `Quantized` is an option of layers, so it is here beside the others too.
using etch::Quantized;

/// A module whose layers start as PyTorch's do. Each module that has `init(Rng&)` gets that call
/// after its members have been initialised. Before that, each tensor has been given its sizes.
template <class Module>
Module init(Rng& rng, const Sizes& sizes = {}) {
  Module module{};
  if constexpr (decltype(detail::check_tree<detail::FlawOf<Module>>())::value) {
    detail::size_new_leaves(detail::Leaves<detail::leaf_count<Module>>(module).all(), sizes);
    detail::Initialiser{rng}({}, module);
  }
  return module;
}

}  // namespace nn

}  // namespace etch
